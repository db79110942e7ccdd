package chat

import (
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxTools is the most tools that providers accept in one request.
const MaxTools = 128

// ToolSpec is a tool as a model sees it.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is a JSON Schema for an object.
	Parameters jsontext.Value `json:"parameters,omitzero"`
	// Strict is set only by a client that asks for it for a tool of its own.
	Strict bool `json:"strict,omitzero"`
}

// UnmarshalJSONFrom also takes OpenAI's {"type": "function", "function": {…}},
// which is what people have at hand.
func (s *ToolSpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type Bare ToolSpec
	var either struct {
		Bare
		Type     string `json:"type"`
		Function *Bare  `json:"function"`
	}
	switch err := json.UnmarshalDecode(dec, &either); {
	case err != nil:
		return err
	case either.Type != "" && either.Type != "function":
		return fieldErrorf(".type", `must be "function"`)
	case either.Function == nil:
		*s = ToolSpec(either.Bare)
	case either.Name != "" || either.Description != "" || either.Parameters != nil:
		return fieldErrorf(".function", "holds the name, description and parameters, so give none beside it")
	default:
		*s = ToolSpec(*either.Function)
	}
	return nil
}

// ToolList is an immutable list of tools that many runs share.
type ToolList struct {
	Specs []ToolSpec

	encodings sync.Map
}

// Encoded returns encode's result for the list, and calls encode only the first
// time that it sees dialect, which must be comparable. Do not change the result.
func (l *ToolList) Encoded(dialect any, encode func([]ToolSpec) []byte) []byte {
	encoded, found := l.encodings.Load(dialect)
	if !found {
		encoded, _ = l.encodings.LoadOrStore(dialect, encode(l.Specs))
	}
	bytes, _ := encoded.([]byte)
	return bytes
}
