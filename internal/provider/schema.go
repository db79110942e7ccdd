package provider

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Replacing references by their targets can grow a schema exponentially, so it
// stops after this many references or this many bytes.
const (
	maxInlined      = 200
	maxInlinedBytes = 256 << 10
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

// portableSchema returns a schema that providers accept for a tool. It keeps the
// order of properties, which models follow. Arguments are still checked against
// the original, so what is left out here is only not told to the model.
func portableSchema(schema string, q quirks) jsontext.Value {
	w := schemaWriter{root: gjson.Parse(schema), plain: q.has(plainSchemas)}
	var root node
	w.read(&root, w.root, q.has(plainSchemas|flatSchemaRoot))
	root.add("type", `"object"`)
	root.add("properties", "")
	return jsontext.Value(root.json())
}

// node is a schema being written. Several schemas may be read into one: their
// properties and required names add up, and of any other keyword the first counts.
type node struct {
	keywords   object
	properties object
	required   []string
	seen       map[[2]string]bool
}

func (n *node) isNew(kind, name string) bool {
	if n.seen == nil {
		n.seen = map[[2]string]bool{}
	}
	known := n.seen[[2]string{kind, name}]
	n.seen[[2]string{kind, name}] = true
	return !known
}

func (n *node) add(keyword, value string) {
	if n.isNew("keyword", keyword) {
		n.keywords = append(n.keywords, member{keyword, value})
	}
}

func (n *node) addProperties(properties object) {
	n.add("properties", "")
	for _, property := range properties {
		if n.isNew("property", property.name) {
			n.properties = append(n.properties, property)
		}
	}
}

func (n *node) json() string {
	kind := n.keywords.get("type")
	if strings.Contains(kind, `"object"`) {
		n.add("properties", "")
	}
	if strings.Contains(kind, `"array"`) {
		n.add("items", "{}")
	}
	for i, keyword := range n.keywords {
		switch {
		case keyword.name == "properties":
			n.keywords[i].value = n.properties.json()
		case keyword.name == "required" && keyword.value == "":
			n.keywords[i].value = jsonArray(n.required)
		}
	}
	return n.keywords.json()
}

type schemaWriter struct {
	root  gjson.Result
	plain bool
	// open holds the references that are being replaced, to stop at a cycle.
	open                  []string
	inlined, inlinedBytes int
}

// schema returns the portable form of a schema or a list of them.
func (w *schemaWriter) schema(value gjson.Result) string {
	switch {
	case value.IsArray():
		var list []string
		for _, element := range value.ForEach {
			list = append(list, w.schema(element))
		}
		return jsonArray(list)
	case value.IsObject() || w.plain:
		var n node
		w.read(&n, value, false)
		return n.json()
	}
	return value.Raw
}

func (w *schemaWriter) named(schemas gjson.Result) (out object) {
	for name, schema := range schemas.ForEach {
		out = append(out, member{name.Str, w.schema(schema)})
	}
	return out
}

// read adds a schema's keywords to n. With flat set, it leaves no alternatives.
func (w *schemaWriter) read(n *node, schema gjson.Result, flat bool) {
	if !schema.IsObject() {
		return
	}
	for key, value := range schema.ForEach {
		switch name := key.Str; {
		case name == "$schema":
		case (flat || w.plain) && w.combine(n, name, value, flat):
		case w.plain && w.simplify(n, name, value):
		case name == "properties" && value.IsObject():
			n.addProperties(w.named(value))
		case name == "required" && value.IsArray():
			n.add(name, "")
			for _, required := range value.ForEach {
				if n.isNew(name, required.Str) {
					n.required = append(n.required, required.Raw)
				}
			}
		case slices.Contains(schemaMaps, name) && value.IsObject():
			n.add(name, w.named(value).json())
		case slices.Contains(schemaSlots, name):
			n.add(name, w.schema(value))
		default:
			n.add(name, value.Raw)
		}
	}
}

// combine reads the schemas that a keyword refers to into n itself, and reports
// whether it is such a keyword.
func (w *schemaWriter) combine(n *node, name string, value gjson.Result, flat bool) bool {
	switch {
	case name == "$ref":
		w.inline(n, value.Str, flat)
	case name == "allOf":
		for _, part := range value.ForEach {
			w.read(n, part, flat)
		}
	case flat && (name == "anyOf" || name == "oneOf"):
		for _, alternative := range value.ForEach {
			var other node
			w.read(&other, alternative, true)
			n.addProperties(other.properties)
		}
	default:
		return flat && (name == "not" || name == "enum")
	}
	return true
}

func (w *schemaWriter) inline(n *node, reference string, flat bool) {
	if w.inlined++; w.inlined > maxInlined || w.inlinedBytes > maxInlinedBytes || slices.Contains(w.open, reference) {
		n.add("type", `"object"`)
		return
	}
	found := w.root
	for token := range jsontext.Pointer(strings.TrimPrefix(reference, "#")).Tokens() {
		found = found.Get(gjson.Escape(token))
	}
	w.open, w.inlinedBytes = append(w.open, reference), w.inlinedBytes+len(found.Raw)
	w.read(n, found, flat)
	w.open = w.open[:len(w.open)-1]
}

// simplify writes a keyword in the plain subset's terms, or drops it. It returns
// false if the keyword can stay as it is.
func (w *schemaWriter) simplify(n *node, name string, value gjson.Result) bool {
	switch {
	case name == "oneOf":
		n.add("anyOf", w.schema(value))
	case name == "const" && value.Type == gjson.String:
		n.add("enum", "["+value.Raw+"]")
	case name == "type" && value.IsArray():
		for _, kind := range value.ForEach {
			if kind.Str == "null" {
				n.add("nullable", "true")
			} else {
				n.add("type", kind.Raw)
			}
		}
	case name == "enum":
		return slices.ContainsFunc(value.Array(), func(option gjson.Result) bool { return option.Type != gjson.String })
	default:
		return !slices.Contains(plainKeywords, name)
	}
	return true
}
