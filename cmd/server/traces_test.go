package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"toolchat/internal/provider/providertest"
)

func TestOneTraceGoesFromTheClientToTheTools(t *testing.T) {
	t.Parallel()
	const traceID, clientSpan, private = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "a-private-word"
	var mu sync.Mutex
	var exported []byte
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...) // Protobuf messages merge when they are joined.
	}))
	t.Cleanup(receiver.Close)

	headers := make(chan http.Header, 1)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		fmt.Fprint(w, private)
	}))
	t.Cleanup(shop.Close)
	notes := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcpHeaders := make(chan http.Header, 1)
	mcp.AddTool(notes, &mcp.Tool{Name: "read", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			mcpHeaders <- call.Extra.Header
			return &mcp.CallToolResult{}, nil, nil
		})
	notesServer := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return notes }, nil))
	t.Cleanup(notesServer.Close)

	model := providertest.New(t, providertest.Calls(
		providertest.Call{ID: "call_1", Name: "order", Arguments: `{"id": "` + private + `"}`},
		providertest.Call{ID: "call_2", Name: "notes_read", Arguments: `{}`},
	), providertest.Text(private))
	service := startService(t, fmt.Sprintf(`
tools:
  http: {order: {description: Finds an order., url: "%s/{id}", parameters: {type: object, properties: {id: {type: string}}, required: [id]}}}
  mcp: {notes: {url: %q}}`, shop.URL, notesServer.URL), model.URL, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	eventually(t, func() string { return service.get("/v1/tools") }, "notes_read")

	expectAnswer(t, service.ask(private, "traceparent", "00-"+traceID+"-"+clientSpan+"-01", "baggage", "a=b"), private)
	service.signal(syscall.SIGTERM)
	service.expectExit(0)

	mu.Lock()
	defer mu.Unlock()
	if strings.Contains(string(exported)+service.out.String(), private) {
		t.Error("message text is in a trace or the log")
	}
	var export collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(exported, &export); err != nil {
		t.Fatal(err)
	}
	names, parents := map[string]string{clientSpan: "client"}, map[string]string{}
	for _, batch := range export.GetResourceSpans() {
		for _, span := range batch.GetScopeSpans()[0].GetSpans() {
			id := hex.EncodeToString(span.GetSpanId())
			names[id], parents[id] = span.GetName(), hex.EncodeToString(span.GetParentSpanId())
		}
	}
	var tree []string
	for id, parent := range parents {
		tree = append(tree, names[parent]+" > "+names[id])
	}
	slices.Sort(tree)
	if want := []string{
		"client > invoke_agent toolchat",
		"invoke_agent toolchat > chat test-model",
		"invoke_agent toolchat > chat test-model",
		"invoke_agent toolchat > execute_tool notes_read",
		"invoke_agent toolchat > execute_tool order",
	}; !slices.Equal(tree, want) {
		t.Fatalf("got the spans %q", tree)
	}
	for tool, header := range map[string]http.Header{"order": <-headers, "notes_read": <-mcpHeaders} {
		spanID := strings.TrimSuffix(strings.TrimPrefix(header.Get("traceparent"), "00-"+traceID+"-"), "-01")
		if names[spanID] != "execute_tool "+tool || header.Get("baggage") != "" {
			t.Errorf("%s got the headers %v", tool, header)
		}
	}
}
