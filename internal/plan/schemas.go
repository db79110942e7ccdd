package plan

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
)

const (
	maxSchemaBytes = 256 << 10
	// Larger schemas are compiled each time, which bounds the caches' memory.
	maxCachedSchemaBytes = 16 << 10
	cachedSchemas        = 1024
)

// Clients send the same schemas with every request.
var (
	parameterSchemas = newSchemaCache(schema.CompileParameters)
	outputSchemas    = newSchemaCache(schema.Compile)
)

func newSchemaCache(compile func(jsontext.Value) (*schema.Schema, error)) func(source string) (*schema.Schema, error) {
	cache, _ := lru.New[string, *schema.Schema](cachedSchemas) // Fails only for a size below 1.
	return func(source string) (*schema.Schema, error) {
		if len(source) > maxSchemaBytes {
			return nil, fmt.Errorf("a schema may have at most %d bytes", maxSchemaBytes)
		}
		if compiled, found := cache.Get(source); found {
			return compiled, nil
		}
		compiled, err := compile(jsontext.Value(source))
		if err == nil && len(source) <= maxCachedSchemaBytes {
			cache.Add(source, compiled)
		}
		return compiled, err
	}
}

func checkClientTools(request *Request) ([]registry.ClientTool, error) {
	if len(request.ClientTools) == 0 {
		return nil, nil
	}
	list, item := "client_tools", "client_tools[%d].%s"
	if request.Compatible {
		list, item = "tools", "tools[%d].function.%s"
	}
	if len(request.ClientTools) > chat.MaxTools {
		return nil, problem.Invalid(list, "providers accept at most %d tools", chat.MaxTools)
	}
	tools := make([]registry.ClientTool, len(request.ClientTools))
	taken := make(map[string]bool, len(tools))
	for i, spec := range request.ClientTools {
		invalid := func(field, reason string) error { return problem.Invalid(fmt.Sprintf(item, i, field), "%s", reason) }
		switch kind := spec.Parameters.Kind(); {
		case !chat.IsLegalName(spec.Name):
			return nil, invalid("name", "must have 1 to 64 letters, digits, _ or -, and start with a letter or _")
		case taken[spec.Name]:
			return nil, invalid("name", "is used twice")
		case len(spec.Parameters) == 0 || kind == 'n':
			spec.Parameters = jsontext.Value(`{"type":"object","properties":{}}`)
		case kind != '{':
			return nil, invalid("parameters", "must be a JSON Schema object")
		}
		taken[spec.Name], tools[i].Spec = true, spec
		if request.Compatible {
			continue // OpenAI's clients expect their calls unchecked and unchanged.
		}
		var err error
		if tools[i].Parameters, err = parameterSchemas(string(spec.Parameters)); err != nil {
			return nil, invalid("parameters", err.Error())
		}
	}
	return tools, nil
}

// outputSchema returns the schema that a response_format asks for, or nil for text.
func outputSchema(format jsontext.Value) (*schema.Schema, error) {
	if len(format) == 0 {
		return nil, nil
	}
	switch gjson.GetBytes(format, "type").Str {
	case "text":
		return nil, nil
	case "json_object":
		return outputSchemas(`{"type":"object"}`)
	case "json_schema":
		const field = "response_format.json_schema.schema"
		source := gjson.GetBytes(format, "json_schema.schema")
		if !source.IsObject() {
			return nil, problem.Invalid(field, "is required, as a JSON Schema object")
		}
		compiled, err := outputSchemas(source.Raw)
		if err != nil {
			return nil, problem.Invalid(field, "%v", err)
		}
		return compiled, nil
	}
	return nil, problem.Invalid("response_format.type", "must be text, json_object or json_schema")
}
