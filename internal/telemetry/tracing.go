package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Tracing sends OpenTelemetry traces. It is nil when they are off, and each
// method then does nothing.
type Tracing struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// traceContext is the only propagator: baggage would let a client write into
// the headers of a tool's request.
var traceContext = propagation.TraceContext{}

// NewTracing returns nil unless the standard OTEL_* variables name an endpoint or an exporter.
func NewTracing(ctx context.Context, version string) (*Tracing, error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return nil, err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "toolchat"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: write name=value pairs with commas between: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	otel.SetTextMapPropagator(traceContext)
	return &Tracing{provider: provider, tracer: provider.Tracer("toolchat", trace.WithInstrumentationVersion(version))}, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	choice := os.Getenv("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
	protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), choice == "none", choice == "" && endpoint == "":
		return nil, nil
	case choice == "console":
		return stdouttrace.New()
	case choice != "" && choice != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER: %q is not supported; write otlp, console or none", choice)
	case endpoint != "" && !strings.Contains(endpoint, "://"):
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT: write a URL with its scheme, such as http://localhost:4318")
	case protocol == "grpc":
		return otlptracegrpc.New(ctx)
	case protocol == "http/protobuf", protocol == "http/json":
		return otlptracehttp.New(ctx)
	}
	return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL: %q is not a protocol; write http/protobuf, http/json or grpc", protocol)
}

// Shutdown sends the spans that still wait.
func (t *Tracing) Shutdown(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.provider.Shutdown(ctx)
}

// Middleware puts a request's spans into the trace that its traceparent names.
func (t *Tracing) Middleware(next http.Handler) http.Handler {
	if t == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(traceContext.Extract(r.Context(), propagation.HeaderCarrier(r.Header))))
	})
}

// Transport adds the current span's traceparent to outgoing requests.
func (t *Tracing) Transport(next http.RoundTripper) http.RoundTripper {
	if t == nil {
		return next
	}
	return tracedTransport{next}
}

type tracedTransport struct{ next http.RoundTripper }

func (t tracedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	traceContext.Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	return t.next.RoundTrip(request)
}
