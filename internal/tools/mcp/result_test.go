package mcp

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/registry"
)

var results = map[string]struct{ result, want string }{
	"nothing":     {`{"content":[]}`, ""},
	"texts":       {`{"content":[{"type":"text","text":"a"},{"type":"text","text":""},{"type":"text","text":"b"}]}`, "a\nb"},
	"bare string": {`{"content":"a"}`, "a"},
	"image":       {`{"content":[{"type":"image","mimeType":"image/png","data":"AAAAAA=="}]}`, "[image: image/png, 4 bytes, not shown]"},
	"blob":        {`{"content":[{"type":"resource","resource":{"uri":"file:///a","blob":"AAAA"}}]}`, "[resource file:///a: unknown type, 3 bytes, not shown]"},
	"resource":    {`{"content":[{"type":"resource","resource":{"uri":"file:///a","text":"hi"}}]}`, "[resource file:///a]\nhi"},
	"link":        {`{"content":[{"type":"resource_link","uri":"file:///a","name":"A"}]}`, "[resource link: file:///a, A]"},
	"new type":    {`{"content":[{"type":"video"},{"type":"text","text":"a"}]}`, "[content of type \"video\", 16 bytes, not shown]\na"},

	"structured only":  {`{"structuredContent":{"z": 1152921504606846977, "a": 1}}`, `{"z":1152921504606846977,"a":1}`},
	"structured false": {`{"structuredContent":false}`, `false`},
	"structured adds":  {`{"content":[{"type":"text","text":"done"}],"structuredContent":{"rows":[1,2]}}`, "done\n{\"rows\":[1,2]}"},
	"structured held":  {`{"content":[{"type":"text","text":"{\"b\": 1.0, \"a\": \"\\u00e9\"}"}],"structuredContent":{"a":"é","b":1}}`, `{"b": 1.0, "a": "\u00e9"}`},
	"text has rounded": {`{"content":[{"type":"text","text":"1152921504606847000"}],"structuredContent":1152921504606846977}`, "1152921504606847000\n1152921504606846977"},
	"wrapped text":     {`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"content":"hi"}}`, "hi"},
	"wrapped list":     {`{"content":[{"type":"text","text":"a"},{"type":"text","text":"2"}],"structuredContent":{"result":["a",2]}}`, "a\n2"},
	"wrapped no list":  {`{"content":[],"structuredContent":{"result":[]}}`, `{"result":[]}`},
	"image twice": {
		`{"content":[{"type":"image","data":"AAAA"}],"structuredContent":{"png":"AAAA"}}`,
		"[image: unknown type, 3 bytes, not shown]\n{\"png\":\"[not shown]\"}",
	},
	"error without words": {`{"isError":true}`, "the server gave no reason"},
}

func TestTranslate(t *testing.T) {
	for name, test := range results {
		if text, failed := translate(gjson.Parse(test.result)); text != test.want || failed != strings.HasPrefix(name, "error") {
			t.Errorf("%s: got %q, %t; want %q", name, text, failed, test.want)
		}
	}
}

func TestSelectReadsTheData(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":"done"}],"structuredContent":{"id":1152921504606846977}}`:    "1152921504606846977",
		`{"content":[{"type":"text","text":"{\"id\":1}"}],"structuredContent":{"result":"{\"id\":1}"}}`: "1",
		`{"content":[{"type":"text","text":"{\"id\":1}"},{"type":"text","text":"{\"id\":2}"}]}`:         "1\n2",
	} {
		server := &script{call: func(p post) { p.answer("result", result) }}
		if got := server.start(t).snapshot(registry.Rule{Match: "s_a", Select: ".id"}).want("s_a", `{}`, registry.OK, ""); got != want {
			t.Errorf("%s: got %q", result, got)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, test := range results {
		f.Add(test.result)
	}
	f.Fuzz(func(t *testing.T, result string) {
		if !gjson.Valid(result) {
			return
		}
		if text, failed := translate(gjson.Parse(result)); failed && text == "" || len(text) > 40*len(result) {
			t.Errorf("got %q, %t", text, failed)
		}
		if page := toolsWithHeaders(gjson.Parse(result)); !gjson.ValidBytes(page) {
			t.Errorf("the SDK would get %s", page)
		}
	})
}
