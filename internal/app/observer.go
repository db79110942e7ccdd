package app

import (
	"context"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/telemetry"
	"toolchat/internal/toolcall"
)

// observer turns what the loop and the provider do into metrics, logs and traces.
type observer struct {
	log     *zap.Logger
	metrics *telemetry.Metrics
	tracing *telemetry.Tracing
}

// taskKey finds the task in a model call's context, for its caller's name.
type taskKey struct{}

func (o *observer) Driving(ctx context.Context, task *toolcall.Task, run *toolcall.Run) (context.Context, func()) {
	started := time.Now()
	o.metrics.RunStarted()
	ctx, endSpan := o.tracing.StartRun(ctx, run.ID, run.Model, task.Conversation)
	return context.WithValue(ctx, taskKey{}, task), func() {
		took := time.Since(started)
		level, code := zapcore.InfoLevel, ""
		fields := append(make([]zap.Field, 0, 14),
			zap.String("run_id", run.ID), zap.String("request_id", task.RequestID), zap.String("caller", task.Scope.Caller),
			zap.String("model", run.Model), zap.String("status", string(run.Status)), zap.String("stop_reason", string(run.StopReason)),
			zap.Int("steps", len(run.Steps)), zap.Int("executions", len(run.Executions)), zap.Int("tokens", run.Usage.TotalTokens),
			zap.Float64("duration_ms", registry.Milliseconds(took)))
		if run.Error != nil {
			level, code = zapcore.WarnLevel, string(run.Error.Code)
			fields = append(fields, zap.String("code", code), zap.Error(run.Error.Cause))
		}
		o.log.Log(level, "run", fields...)
		o.metrics.RunEnded(string(run.Status), string(run.StopReason), took.Seconds())
		endSpan(string(run.Status), string(run.StopReason), code, run.Usage)
	}
}

func (o *observer) Running(ctx context.Context, call chat.ToolCall) (context.Context, func(registry.Status)) {
	return o.tracing.StartTool(ctx, call.Name, call.ID)
}

func (o *observer) Executed(task *toolcall.Task, result *registry.Result) {
	execution, tool := &result.Execution, result.Tool
	if tool == nil || tool.RunsOnClient() {
		o.metrics.Executed(telemetry.UnknownTool, execution.Status, 0)
		return
	}
	o.metrics.Executed(tool.Spec.Name, execution.Status, execution.DurationMS/1000)
	if result.Panic != "" {
		o.log.Error("tool panicked", zap.String("run_id", task.Scope.RunID), zap.String("tool", tool.Spec.Name), zap.String("panic", result.Panic))
	}
	if tool.Policy.Effect != registry.Read {
		o.log.Info("write", zap.String("run_id", task.Scope.RunID), zap.String("caller", task.Scope.Caller), zap.String("user", task.Scope.User),
			zap.String("tool", tool.Spec.Name), zap.String("status", string(execution.Status)))
	}
}

// ModelCall counts a model call, and its tokens under the caller's key.
func (o *observer) ModelCall(ctx context.Context, call provider.Call) (context.Context, func(provider.Outcome)) {
	task, _ := ctx.Value(taskKey{}).(*toolcall.Task) // Only the loop calls models.
	ctx, ended := o.metrics.ModelCall(ctx, call)
	return ctx, func(outcome provider.Outcome) {
		ended(outcome)
		o.metrics.Tokens(task.Scope.Caller, call.Label, outcome.Usage)
	}
}
