package provider

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

const (
	maxShortDescription = 1024
	// maxInlined bounds how many references one schema has replaced by their
	// targets, which could otherwise grow it exponentially.
	maxInlined = 200
)

var (
	// These keywords hold schemas: by name, or else one or a list of them.
	schemaMaps  = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
	schemaSlots = []string{
		"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "contains", "if", "then", "else",
	}
	plainKeywords = []string{
		"type", "description", "title", "nullable", "enum", "default", "properties", "required", "items", "anyOf",
		"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern",
	}
)

// toolStyle is all that the encoding of a list of tools depends on.
type toolStyle struct {
	wire   wire
	quirks quirks
}

func (s toolStyle) encode(specs []chat.ToolSpec) []byte {
	out := []byte(`,"tools":[`)
	for i, spec := range specs {
		if i > 0 {
			out = append(out, ',')
		}
		if s.quirks.has(shortDescriptions) {
			spec.Description = chat.Clip(spec.Description, maxShortDescription)
		}
		spec.Parameters = portableSchema(string(spec.Parameters), s.quirks.has(plainSchemas))
		out = s.wire.appendTool(out, spec)
	}
	return append(out, ']')
}

// appendFunction appends the members that describe a tool on either wire.
func appendFunction(out []byte, tool chat.ToolSpec) []byte {
	out = chat.AppendQuoted(append(out, `"name":`...), tool.Name)
	if tool.Description != "" {
		out = chat.AppendQuoted(append(out, `,"description":`...), tool.Description)
	}
	return append(append(out, `,"parameters":`...), tool.Parameters...)
}

// portableSchema returns a schema that providers accept for a tool. It keeps the
// order of members, which models follow. Arguments are still checked against the
// original, so what is left out here is only not told to the model.
func portableSchema(schema string, plain bool) jsontext.Value {
	w := schemaWriter{root: gjson.Parse(schema), plain: plain}
	root := w.keywords(w.root)
	root.setDefault("type", `"object"`)
	root.setDefault("properties", "{}")
	return jsontext.Value(root.json())
}

type schemaWriter struct {
	root  gjson.Result
	plain bool
	// open holds the references that are being replaced, to stop at a cycle.
	open    []string
	inlined int
}

func (w *schemaWriter) schema(value gjson.Result) string {
	switch {
	case value.IsArray():
		var list []string
		for _, element := range value.ForEach {
			list = append(list, w.schema(element))
		}
		return jsonArray(list)
	case value.IsObject():
		return w.keywords(value).json()
	case w.plain:
		return "{}"
	}
	return value.Raw
}

func (w *schemaWriter) keywords(schema gjson.Result) object {
	var out object
	if !schema.IsObject() {
		return nil
	}
	for key, value := range schema.ForEach {
		switch name := key.Str; {
		case name == "$schema":
		case w.plain && w.simplify(&out, name, value):
		case slices.Contains(schemaMaps, name) && value.IsObject():
			var named object
			for property, inner := range value.ForEach {
				named = append(named, member{property.Str, w.schema(inner)})
			}
			out.merge(name, named.json())
		case slices.Contains(schemaSlots, name):
			out.set(name, w.schema(value))
		default:
			out.merge(name, value.Raw)
		}
	}
	kind := out.get("type")
	if strings.Contains(kind, `"object"`) {
		out.setDefault("properties", "{}")
	}
	if strings.Contains(kind, `"array"`) {
		out.setDefault("items", "{}")
	}
	return out
}

// simplify writes a keyword in the plain subset's terms, or drops it. It returns
// false if the keyword can stay as it is.
func (w *schemaWriter) simplify(out *object, name string, value gjson.Result) bool {
	switch {
	case name == "$ref":
		w.inline(out, value.Str)
	case name == "allOf":
		for _, part := range value.ForEach {
			out.mergeAll(w.keywords(part))
		}
	case name == "oneOf":
		out.set("anyOf", w.schema(value))
	case name == "const" && value.Type == gjson.String:
		out.set("enum", "["+value.Raw+"]")
	case name == "type" && value.IsArray():
		for _, kind := range value.ForEach {
			if kind.Str == "null" {
				out.set("nullable", "true")
			} else {
				out.setDefault("type", kind.Raw)
			}
		}
	case name == "enum":
		return slices.ContainsFunc(value.Array(), func(option gjson.Result) bool { return option.Type != gjson.String })
	default:
		return !slices.Contains(plainKeywords, name)
	}
	return true
}

func (w *schemaWriter) inline(out *object, reference string) {
	if w.inlined++; w.inlined > maxInlined || slices.Contains(w.open, reference) {
		out.setDefault("type", `"object"`)
		return
	}
	found := w.root
	for token := range jsontext.Pointer(strings.TrimPrefix(reference, "#")).Tokens() {
		found = found.Get(gjson.Escape(token))
	}
	w.open = append(w.open, reference)
	out.mergeAll(w.keywords(found))
	w.open = w.open[:len(w.open)-1]
}

// merge sets a keyword. Properties and required names add to those already there.
func (o *object) merge(name, value string) {
	switch earlier := o.get(name); {
	case earlier != "" && name == "properties":
		properties := parseObject(earlier)
		for property, schema := range chat.Members(value) {
			properties.set(property, schema)
		}
		value = properties.json()
	case earlier != "" && name == "required":
		var names []string
		for _, required := range append(gjson.Parse(earlier).Array(), gjson.Parse(value).Array()...) {
			names = append(names, required.Raw)
		}
		slices.Sort(names)
		value = jsonArray(slices.Compact(names))
	}
	o.set(name, value)
}

func (o *object) mergeAll(other object) {
	for _, keyword := range other {
		o.merge(keyword.name, keyword.value)
	}
}
