package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// translate words a tool's result for a model, which reads only text.
func translate(result gjson.Result) (text string, failed bool) {
	var t translation
	for _, block := range result.Get("content").Array() {
		t.add(block)
	}
	if structured := result.Get("structuredContent"); structured.Type != gjson.Null && !t.holds(structured) {
		t.parts = append(t.parts, strings.NewReplacer(t.binary...).Replace(structured.Get("@ugly").Raw))
	}
	text = strings.Join(t.parts, "\n")
	if result.Get("isError").Bool() {
		return cmp.Or(text, "the server gave no reason"), true
	}
	return text, false
}

// dataOf returns a result's structured content, or "" if it has none or if that
// only wraps the text, which may itself be JSON.
func dataOf(result gjson.Result) string {
	structured := result.Get("structuredContent")
	if structured.Type == gjson.Null || unwrap(structured).Type == gjson.String && unwrap(structured).Str == result.Get("content.0.text").Str {
		return ""
	}
	return structured.Raw
}

// unwrap returns the value in {"result": …}, as the SDKs send what is not an
// object. For any other value, its result does not exist.
func unwrap(structured gjson.Result) gjson.Result {
	members := structured.Map()
	if len(members) != 1 {
		return gjson.Result{}
	}
	if wrapped, ok := members["result"]; ok {
		return wrapped
	}
	return members["content"]
}

type translation struct {
	parts []string
	// binary has, as JSON and in pairs, data that was left out and what stands for it.
	binary []string
}

func (t *translation) add(block gjson.Result) {
	resource := block.Get("resource")
	var part string
	switch kind := block.Get("type").Str; {
	case block.Type == gjson.String:
		part = block.Str
	case kind == "image", kind == "audio":
		part = t.leaveOut(kind, block.Get("mimeType"), block.Get("data"))
	case kind == "resource" && resource.Get("blob").Exists():
		part = t.leaveOut("resource "+resource.Get("uri").Str, resource.Get("mimeType"), resource.Get("blob"))
	case kind == "resource":
		part = "[resource " + resource.Get("uri").Str + "]\n" + resource.Get("text").Str
	case kind == "resource_link":
		about := []string{block.Get("uri").Str, block.Get("name").Str, block.Get("mimeType").Str, block.Get("description").Str}
		part = "[resource link: " + strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", ") + "]"
	case kind == "text", block.Get("text").Exists():
		part = block.Get("text").String()
	default:
		part = fmt.Sprintf("[content of type %.40q, %d bytes, not shown]", kind, len(block.Raw))
	}
	if part != "" {
		t.parts = append(t.parts, part)
	}
}

// leaveOut returns a note in place of base64 data.
func (t *translation) leaveOut(what string, mediaType, data gjson.Result) string {
	if data.Str != "" {
		t.binary = append(t.binary, data.Raw, `"[not shown]"`)
	}
	size := len(strings.TrimRight(data.Str, "=")) * 3 / 4
	return fmt.Sprintf("[%s: %s, %d bytes, not shown]", what, cmp.Or(mediaType.Str, "unknown type"), size)
}

// holds reports whether the text already says all that structured does. The
// SDKs give a list's items a text block each.
func (t *translation) holds(structured gjson.Result) bool {
	if slices.ContainsFunc(t.parts, sameAs(structured)) {
		return true
	}
	wrapped := unwrap(structured)
	if !wrapped.Exists() || len(t.parts) == 0 {
		return false
	}
	return slices.ContainsFunc(t.parts, sameAs(wrapped)) ||
		slices.EqualFunc(wrapped.Array(), t.parts, func(item gjson.Result, part string) bool { return sameAs(item)(part) })
}

// sameAs returns a test for text that is value, as JSON or as a bare string.
func sameAs(value gjson.Result) func(text string) bool {
	want := canonical(value.Raw)
	return func(text string) bool {
		return value.Type == gjson.String && text == value.Str || want != "" && canonical(text) == want
	}
}

// canonical returns "" for text that is not JSON. Integers stay exact.
func canonical(text string) string {
	formatted, err := jsontext.AppendFormat(nil, []byte(text), jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	if err != nil {
		return ""
	}
	return string(formatted)
}
