package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMeasureCountsHitsAndMisses(t *testing.T) {
	const tools = `"function":[{"name":"area.circle","description":"Area of a circle.","parameters":{"type":"dict","properties":{"r":{"type":"float"}}}},` +
		`{"name":"area_circle","description":"Crops.","parameters":{"type":"dict"}}]`
	write := func(content string) string {
		path := filepath.Join(t.TempDir(), "lines.jsonl")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	questions := write(`{"id":"hit","question":[[{"role":"user","content":"The area of a circle"}]],` + tools + "}\n" +
		`{"id":"miss","question":[[{"role":"user","content":"Hello"}]],` + tools + "}\n")
	answers := write(`{"ground_truth":[{"area.circle":{"r":[2.50,""]}}]}` + "\n" + `{"ground_truth":[{"area.circle":{"r":["wide"]}}]}`)

	var out strings.Builder
	if err := measure(&out, questions, answers); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"2 questions, 2 tools", "first five: 50.0% (1 of 2)", `miss: {"r":"wide"}`, "unchanged:     66.7% (2 of 3)"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
