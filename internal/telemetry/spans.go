package telemetry

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
)

// providerNames has the GenAI conventions' name for each profile that they know.
var providerNames = map[string]string{
	"openai": "openai", "anthropic": "anthropic", "azure": "azure.ai.openai", "gemini": "gcp.gemini",
	"deepseek": "deepseek", "groq": "groq", "mistral": "mistral_ai", "xai": "x_ai",
}

// start begins a span that is named by the GenAI conventions.
func (t *Tracing) start(ctx context.Context, kind trace.SpanKind, operation, subject string, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	attributes = append(attributes, attribute.String("gen_ai.operation.name", operation))
	return t.tracer.Start(ctx, operation+" "+subject, trace.WithSpanKind(kind), trace.WithAttributes(present(attributes)...))
}

// end closes a span, as failed if there is an errorType. An error's text is
// left out, because it may quote a message.
func end(span trace.Span, errorType string, attributes ...attribute.KeyValue) {
	span.SetAttributes(present(append(attributes, attribute.String("error.type", errorType)))...)
	if errorType != "" {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// present drops the attributes whose text is empty.
func present(attributes []attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return a.Value.Type() == attribute.STRING && a.Value.AsString() == "" })
}

func usageAttributes(usage chat.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", usage.PromptTokens),
		attribute.Int("gen_ai.usage.output_tokens", usage.CompletionTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", usage.CachedTokens),
	}
}

// StartRun begins a run's span. errorCode is empty unless the run failed.
func (t *Tracing) StartRun(ctx context.Context, runID, model, conversation string) (context.Context, func(status, stopReason, errorCode string, usage chat.Usage)) {
	if t == nil {
		return ctx, func(string, string, string, chat.Usage) {}
	}
	ctx, span := t.start(ctx, trace.SpanKindInternal, "invoke_agent", "toolchat",
		attribute.String("gen_ai.provider.name", "toolchat"),
		attribute.String("gen_ai.agent.name", "toolchat"),
		attribute.String("gen_ai.request.model", model),
		attribute.String("gen_ai.conversation.id", conversation),
		attribute.String("toolchat.run.id", runID))
	return ctx, func(status, stopReason, errorCode string, usage chat.Usage) {
		end(span, errorCode, append(usageAttributes(usage),
			attribute.String("toolchat.run.status", status), attribute.String("toolchat.run.stop_reason", stopReason))...)
	}
}

// StartTool begins an execution's span.
func (t *Tracing) StartTool(ctx context.Context, name, callID string) (context.Context, func(registry.Status)) {
	if t == nil {
		return ctx, func(registry.Status) {}
	}
	ctx, span := t.start(ctx, trace.SpanKindInternal, "execute_tool", name,
		attribute.String("gen_ai.tool.name", name),
		attribute.String("gen_ai.tool.call.id", callID),
		attribute.String("gen_ai.tool.type", "function"))
	return ctx, func(status registry.Status) {
		errorType := string(status)
		if status == registry.OK {
			errorType = ""
		}
		end(span, errorType)
	}
}

// Observe adds a span to each model call that inner is told of.
func (t *Tracing) Observe(inner provider.Observer) provider.Observer {
	if t == nil {
		return inner
	}
	return tracedModel{t, inner}
}

type tracedModel struct {
	*Tracing
	inner provider.Observer
}

func (t tracedModel) ModelCall(ctx context.Context, call provider.Call) (context.Context, func(provider.Outcome)) {
	ctx, span := t.start(ctx, trace.SpanKindClient, "chat", call.Model,
		attribute.String("gen_ai.provider.name", cmp.Or(providerNames[call.Profile], call.Provider)),
		attribute.String("gen_ai.request.model", call.Model),
		attribute.Bool("gen_ai.request.stream", call.Stream))
	ctx, endInner := t.inner.ModelCall(ctx, call)
	return ctx, func(outcome provider.Outcome) {
		endInner(outcome)
		if outcome.FinishReason != "" {
			span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{outcome.FinishReason}))
		}
		end(span, string(outcome.Code), append(usageAttributes(outcome.Usage),
			attribute.String("gen_ai.response.id", outcome.ResponseID), attribute.String("gen_ai.response.model", outcome.ResponseModel))...)
	}
}
