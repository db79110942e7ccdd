package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/registry"
)

// FuzzDocument loads any text as a document that can refer to no other file.
func FuzzDocument(f *testing.F) {
	shop, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(shop)
	f.Add([]byte(`{"swagger":"2.0","paths":{"/{a}":{"post":{"parameters":[{"in":"body","schema":{"properties":{"b":{"$ref":"#/T"}}}}]}}},"T":{"items":{"$ref":"#/T"}}}`))
	f.Add([]byte("swagger: 2\nx: &x {in: formData, name: a, enum: [0x1F, ~, .inf]}\npaths: {/: {put: {parameters: [*x, {<<: *x, name: A}]}}}"))
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := toJSON(content, 1<<20)
		if err != nil {
			return
		}
		if !gjson.Valid(text) {
			t.Fatalf("not JSON: %s", text)
		}
		nothing := &library{files: map[string]*file{}, read: func(*url.URL) ([]byte, error) { return nil, os.ErrNotExist }}
		document := &file{address: &url.URL{Scheme: "file"}, library: nothing}
		document.root = &node{json: gjson.Parse(text), file: document}
		s := &source{Config: Config{BaseURL: "https://shop.test"}, name: "s", root: document.root, patterns: map[string]bool{}}
		s.swagger, _ = isSwagger(s.root)
		tools, _ := s.tools(t.Context())
		if _, err := registry.New(tools, registry.Options{}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAliasesThatMultiplyAreRefused(t *testing.T) {
	for _, level := range []string{"a%d: &a%[1]d [*a%d, *a%[2]d]\n", "a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n"} {
		document := "a0: &a0 {}\n"
		for i := range 60 {
			document += fmt.Sprintf(level, i+1, i)
		}
		if _, err := toJSON([]byte(document), 1<<20); !errors.Is(err, errTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}
