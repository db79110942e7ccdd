package search

import (
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// field is a part of a tool's definition.
type field int

const (
	toolName field = iota
	toolDescription
	parameterNames
	parameterDescriptions
	parameterValues
	fieldCount
)

// fieldWeights puts what a tool does before what it takes.
var fieldWeights = [fieldCount]float32{
	toolName: 2, toolDescription: 1, parameterNames: 0.5, parameterDescriptions: 0.5, parameterValues: 0.5,
}

// maxSchemaDepth is how far schemas within schemas are read. Deeper ones say
// little about the tool, and each level is one more pass over the text.
const maxSchemaDepth = 6

func visitTexts(spec chat.ToolSpec, visit func(in field, text string)) {
	visit(toolName, spec.Name)
	visit(toolDescription, spec.Description)
	visitSchema(gjson.ParseBytes(spec.Parameters), maxSchemaDepth, visit)
}

func visitSchema(schema gjson.Result, depth int, visit func(in field, text string)) {
	if depth == 0 || !schema.IsObject() {
		return
	}
	for keyword, value := range schema.ForEach {
		switch keyword.Str {
		case "description":
			visit(parameterDescriptions, value.Str)
		case "enum", "const":
			for _, choice := range value.Array() {
				visit(parameterValues, choice.Str)
			}
		case "properties", "$defs", "definitions":
			for name, inner := range value.ForEach {
				visit(parameterNames, name.Str)
				visitSchema(inner, depth-1, visit)
			}
		case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf":
			for _, inner := range value.Array() {
				visitSchema(inner, depth-1, visit)
			}
		}
	}
}
