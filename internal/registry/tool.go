// Package registry holds the server's tools, binds them to a run, and is the
// one place that runs them.
package registry

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"toolchat/internal/schema"
)

// Effect says what running a tool twice would do.
type Effect string

// The effects. Only Read and Idempotent tools are ever run again.
const (
	Read       Effect = "read"
	Idempotent Effect = "idempotent"
	Write      Effect = "write"
)

// Tool is something that a model can call.
type Tool struct {
	Name        string
	Description string
	// Parameters comes from schema.CompileParameters.
	Parameters *schema.Schema
	// Source says where the tool came from: "builtin", "http", "openapi:billing", "mcp:files".
	Source string
	// Effect is Write if empty.
	Effect Effect
	// Imported marks a tool that came in bulk. Nobody has looked at it, so it
	// waits for approval unless it only reads.
	Imported bool
	// PlainName is its name unless another tool contests that. Rules for it go on
	// guarding the tool, so that a newcomer at its source cannot lift them.
	PlainName string
	// ForwardHeaders names the headers of the client's request that Run gets.
	ForwardHeaders []string
	// Run returns the text for the model. So does its error, which must hold no
	// secrets; see Transient, Unconfirmed and NotSent for the kinds of error.
	Run func(ctx context.Context, call Call) (string, error)

	// invalid keeps Func's error until registration, so that a tool is one expression.
	invalid error
}

// Call is what a tool gets to run with.
type Call struct {
	// Args is a JSON object that has passed the tool's schema.
	Args jsontext.Value
	// Effect is the tool's effect under the operator's policy.
	Effect Effect
	// IdempotencyKey is the same for each attempt at this call, also after a
	// crash, and differs between calls.
	IdempotencyKey string
	// Header has the tool's ForwardHeaders, as far as the client sent them.
	Header http.Header
	// WantsJSON is set if a select policy will read the result.
	WantsJSON bool
}

// Func makes a tool of a Go function. The schema comes from Args: a field is
// required unless it has omitempty or omitzero, and its jsonschema tag describes
// it. A string result goes to the model as it is, and any other as JSON.
func Func[Args, Out any](name, description string, effect Effect, run func(context.Context, Args) (Out, error)) Tool {
	tool := Tool{Name: name, Description: description, Source: "builtin", Effect: effect}
	tool.Parameters, tool.invalid = schemaOf[Args]()
	tool.Run = func(ctx context.Context, call Call) (string, error) {
		args, err := decodeArgs[Args](call.Args)
		if err != nil {
			return "", fmt.Errorf("the arguments do not fit: %w", err)
		}
		out, err := run(ctx, args)
		if text, isText := any(out).(string); isText || err != nil {
			return text, err
		}
		encoded, err := json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		return string(encoded), err
	}
	return tool
}

func schemaOf[Args any]() (*schema.Schema, error) {
	derived, err := jsonschema.For[Args](nil)
	if err != nil {
		return nil, err
	}
	source, err := derived.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return schema.CompileParameters(source)
}

func decodeArgs[Args any](encoded jsontext.Value) (args Args, err error) {
	if json.Unmarshal(encoded, &args) == nil {
		return args, nil
	}
	// JSON Schema counts 5.0 as an integer, and Go does not.
	if encoded, err = jsontext.AppendFormat(nil, encoded, jsontext.CanonicalizeRawFloats(true)); err != nil {
		return args, err
	}
	return args, json.Unmarshal(encoded, &args)
}
