package telemetry

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
)

// setOTEL replaces the variables that turn traces on or off.
func setOTEL(t *testing.T, assignments ...string) {
	for _, name := range []string{"SDK_DISABLED", "TRACES_EXPORTER", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_PROTOCOL"} {
		t.Setenv("OTEL_"+name, "")
	}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func TestTracesAreOffAndFreeUnlessAskedFor(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318"
	for _, variables := range [][]string{{}, {endpoint, "SDK_DISABLED=true"}, {endpoint, "TRACES_EXPORTER=none"}} {
		setOTEL(t, variables...)
		tracing, err := NewTracing(t.Context(), "1")
		if tracing != nil || err != nil {
			t.Fatalf("%v: got %v, %v", variables, tracing, err)
		}
		if allocations := testing.AllocsPerRun(10, func() {
			ctx, endRun := tracing.StartRun(t.Context(), "run_1", "small", "")
			_, endTool := tracing.StartTool(ctx, "calculate", "call_1")
			endTool(registry.OK)
			endRun("completed", "answer", "", chat.Usage{})
		}); allocations > 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for _, bad := range []string{"TRACES_EXPORTER=zipkin", "EXPORTER_OTLP_ENDPOINT=localhost:4318", "EXPORTER_OTLP_PROTOCOL=http"} {
		setOTEL(t, "TRACES_EXPORTER=otlp", bad)
		name, _, _ := strings.Cut(bad, "=")
		if _, err := NewTracing(t.Context(), "1"); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}

type receiver struct {
	collector.UnimplementedTraceServiceServer
	exports chan *collector.ExportTraceServiceRequest
}

func (r receiver) Export(_ context.Context, export *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.exports <- export
	return &collector.ExportTraceServiceResponse{}, nil
}

// The tests of the binary cover OTLP over HTTP and a run that succeeds.
func TestFailuresOverGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, received := grpc.NewServer(), receiver{exports: make(chan *collector.ExportTraceServiceRequest, 4)}
	collector.RegisterTraceServiceServer(server, received)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	setOTEL(t, "EXPORTER_OTLP_PROTOCOL=grpc", "EXPORTER_OTLP_ENDPOINT=http://"+listener.Addr().String())
	tracing, err := NewTracing(t.Context(), "1")
	if err != nil {
		t.Fatal(err)
	}

	tracing.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		ctx, endRun := tracing.StartRun(r.Context(), "run_1", "small", "")
		_, endTool := tracing.StartTool(ctx, "refund", "call_1")
		endTool(registry.OutcomeUnknown)
		_, endCall := tracing.Observe(NewMetrics()).ModelCall(ctx, provider.Call{Model: "small", Profile: "gemini"})
		endCall(provider.Outcome{Code: "provider_timeout"})
		endRun("failed", "error", "provider_timeout", chat.Usage{})
	})).ServeHTTP(nil, httptest.NewRequest(http.MethodPost, "/v1/chat", nil))
	if err := tracing.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, span := range (<-received.exports).GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		values := map[string]string{}
		for _, attribute := range span.GetAttributes() {
			values[attribute.GetKey()] = attribute.GetValue().GetStringValue()
		}
		got = append(got, strings.Join([]string{span.GetName(), values["gen_ai.provider.name"], values["error.type"], span.GetStatus().GetCode().String()}, "|"))
	}
	const want = `execute_tool refund||outcome_unknown|STATUS_CODE_ERROR
chat small|gcp.gemini|provider_timeout|STATUS_CODE_ERROR
invoke_agent toolchat|toolchat|provider_timeout|STATUS_CODE_ERROR`
	if strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}
