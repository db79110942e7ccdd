//go:build external

package model

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/eval"
)

// BenchmarkEvaluation prints the figures in docs/local-model.md.
func BenchmarkEvaluation(b *testing.B) {
	cases, err := eval.Parse(eval.Builtin)
	must(b, err)
	var request map[string]jsontext.Value
	must(b, json.Unmarshal([]byte(`{"max_steps": 3, `+repeatable+`}`), &request))
	for _, variant := range []struct {
		name, config string
		force        bool
	}{
		{"auto/repair", "", false},
		{"auto/no-repair", "tools: {repair: false}", false},
		{"forced/repair", "", true},
		{"forced/no-repair", "tools: {repair: false}", true},
	} {
		b.Run(variant.name, func(b *testing.B) {
			service, _ := makeRun(b, variant.config)
			for b.Loop() {
				err := eval.Run(b.Context(), cases, eval.Options{URL: service.URL, Force: variant.force, Request: request}, os.Stdout)
				must(b, err)
			}
		})
	}
}
