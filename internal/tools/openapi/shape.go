package openapi

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// shape is the schemas that all apply to one value: a schema, what its $ref
// points at, and the members of its allOf. They are read as one schema, in which
// properties add up and the strictest limit holds. That is what authors mean by
// allOf, and easier for a model.
type shape []*node

const maxShape = 1000

// shapeOf leaves out the schemas that have been applied to the value already,
// which ends cycles such as a Pet that is one of Cat and Dog, which extend Pet.
func shapeOf(schemas []*node, applied shape) (shape, error) {
	var s shape
	seen := map[*node]bool{}
	for _, n := range applied {
		seen[n] = true
	}
	var add func(n *node) error
	add = func(n *node) error {
		if !n.value().IsObject() || seen[n] {
			return nil
		}
		if len(s) == maxShape {
			return fmt.Errorf("a schema is put together from more than %d others", maxShape)
		}
		s, seen[n] = append(s, n), true
		target, err := n.target()
		if err != nil {
			return err
		}
		for _, member := range n.get("allOf").all() {
			if err := add(member); err != nil {
				return err
			}
		}
		return add(target)
	}
	for _, n := range schemas {
		if err := add(n); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s shape) first(keyword string) *node {
	for _, n := range s {
		if value := n.get(keyword); value != nil {
			return value
		}
	}
	return nil
}

func (s shape) each(keyword string) []*node {
	var values []*node
	for _, n := range s {
		if value := n.get(keyword); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// typeNames also has what authors write by mistake.
var typeNames = map[string]string{
	"string": "string", "number": "number", "integer": "integer", "boolean": "boolean", "array": "array", "object": "object", "null": "null",
	"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean",
}

// types returns the types that the value may have, or none if it may have any.
func (s shape) types() []string {
	var types []string
	for _, written := range s.first("type").value().Array() {
		if name := typeNames[strings.ToLower(written.Str)]; name != "" {
			types = append(types, name)
		} else if written.Type == gjson.Null { // YAML's [string, null]
			types = append(types, "null")
		}
	}
	if len(types) > 0 && s.isNullable() {
		types = append(types, "null")
	}
	return unique(types)
}

func (s shape) isNullable() bool {
	return s.first("nullable").isTrue() || s.first("x-nullable").isTrue()
}

func (s shape) isFile() bool {
	return s.first("type").text() == "file" || s.first("format").text() == "binary" ||
		s.first("contentMediaType").text() == "application/octet-stream" && s.first("contentEncoding") == nil
}

func (s shape) alternatives() []*node { return slices.Concat(s.each("oneOf"), s.each("anyOf")) }

// discriminate says which value selects one of the alternatives, if a property does that.
func (s shape) discriminate(alternative *node) string {
	discriminator, ref := s.first("discriminator"), alternative.get("$ref").text()
	property := discriminator.get("propertyName").text()
	if property == "" || ref == "" {
		return ""
	}
	value := path.Base(ref)
	for key, target := range discriminator.get("mapping").all() {
		if target.text() == ref || target.text() == value {
			value = key
			break
		}
	}
	return fmt.Sprintf("With %s %q. ", property, value)
}

// isClosed reports whether an object may have only the properties that are listed.
func (s shape) isClosed() bool {
	return s.first("additionalProperties").text() == "false" && s.first("patternProperties") == nil
}

// isRecord reports whether the value is an object that its listed properties describe in full.
func (s shape) isRecord() bool {
	if types := s.types(); len(types) > 0 && !slices.Contains(types, "object") || len(s.alternatives()) > 0 || s.hasConditions() {
		return false
	}
	hasProperties := slices.ContainsFunc(s.each("properties"), func(n *node) bool { return n.parse() && len(n.keys) > 0 })
	return s.isClosed() || hasProperties && s.first("additionalProperties") == nil && s.first("patternProperties") == nil
}

// fields returns an object's properties, except those that only the service
// sets. A required property that is not described comes with no schemas.
func (s shape) fields() ([]input, error) {
	var fields []input
	position := map[string]int{}
	field := func(name string) *input {
		if _, known := position[name]; !known {
			position[name] = len(fields)
			fields = append(fields, input{name: name})
		}
		return &fields[position[name]]
	}
	for _, properties := range s.each("properties") {
		for name, property := range properties.all() {
			f := field(name)
			f.schemas = append(f.schemas, property)
			f.required = f.required || property.get("required").isTrue() // As in JSON Schema's third draft.
		}
	}
	for _, required := range s.each("required") {
		for _, name := range required.all() {
			field(name.text()).required = true
		}
	}
	writable := fields[:0]
	for _, f := range fields {
		value, err := shapeOf(f.schemas, nil)
		if err != nil {
			return nil, err
		}
		if !value.first("readOnly").isTrue() && !slices.ContainsFunc(f.schemas, func(n *node) bool { return n.text() == "false" }) {
			writable = append(writable, f)
		}
	}
	return writable, nil
}

// unique drops repeats and keeps the order.
func unique(values []string) []string {
	seen := make(map[string]bool, len(values))
	return slices.DeleteFunc(values, func(value string) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}
