package apptest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	contract "toolchat/api"
)

// The schemas of a run's events, which OpenAPI 3.0 can name only in prose.
var eventSchemas = map[string]string{
	"text": "TextEvent", "reasoning": "TextEvent", "tool_call": "ToolCallEvent", "tool_result": "ToolResultEvent", "done": "Run",
}

// Messages are open by design. Any other reply with a member that the contract
// lacks would reach generated clients without it.
var openSchemas = map[string]bool{"Message": true, "ToolCall": true, "FunctionCall": true}

var loadContract = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromData(contract.OpenAPI)
	if err != nil {
		return nil, err
	}
	document.Servers = nil
	for name, schema := range document.Components.Schemas {
		if others := &schema.Value.AdditionalProperties; others.Has == nil && len(schema.Value.Properties) > 0 && !openSchemas[name] {
			others.Has = new(false)
		}
	}
	return legacy.NewRouter(document) // It validates the document and its examples too.
})

func checkReply(request *http.Request, reply *Reply) error {
	router, err := loadContract()
	if err != nil {
		return err
	}
	// The router would take an escaped slash in an id for the end of a segment.
	escaped := request.Clone(context.Background())
	escaped.URL.Path = request.URL.EscapedPath()
	route, _, _ := router.FindRoute(escaped)
	if route == nil {
		return checkUndeclared(request, reply)
	}
	streamed := strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream")
	err = openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 reply.Status, Header: reply.Header, Body: io.NopCloser(strings.NewReader(reply.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: streamed},
	})
	if err != nil || !streamed || route.Path == "/v1/chat/completions" {
		return err
	}
	return checkEvents(route.Spec, reply.Events())
}

func checkUndeclared(request *http.Request, reply *Reply) error {
	if strings.HasPrefix(request.URL.Path, "/v1/") && request.Method != http.MethodOptions && reply.Status < http.StatusBadRequest {
		return fmt.Errorf("the contract has no such route, yet it answered %d", reply.Status)
	}
	return nil
}

func checkEvents(document *openapi3.T, events []Event) error {
	for _, event := range events {
		schema := document.Components.Schemas[eventSchemas[event.Name]]
		if schema == nil {
			return fmt.Errorf("the contract has no event %q", event.Name)
		}
		var data any
		if err := json.Unmarshal([]byte(event.Data), &data); err != nil {
			return err
		}
		if err := schema.Value.VisitJSON(data); err != nil {
			return fmt.Errorf("event %s: %w", event.Name, err)
		}
	}
	return nil
}
