package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"toolchat/internal/provider"
)

type modelMetrics struct {
	calls      *series[[2]string, timed]
	firstChunk *series[string, prometheus.Observer]
}

func (f factory) models() modelMetrics {
	count := f.counters("model_calls_total", "Requests to models, retries included. status is ok, cancelled or a problem's code.", "model", "status")
	duration := f.histograms("model_duration_seconds", "Time of a request to a model.", runBuckets, "model")
	firstChunk := f.histograms("model_first_chunk_seconds", "Wait for the first event of a model's stream.", runBuckets, "model")
	return modelMetrics{
		calls: newSeries(func(labels [2]string) timed {
			return timed{count.WithLabelValues(labels[:]...), duration.WithLabelValues(labels[0])}
		}),
		firstChunk: newSeries(func(model string) prometheus.Observer { return firstChunk.WithLabelValues(model) }),
	}
}

// ModelCall makes Metrics a provider.Observer.
func (m *Metrics) ModelCall(ctx context.Context, call provider.Call) (context.Context, func(provider.Outcome)) {
	model, started := call.Label, time.Now()
	return ctx, func(outcome provider.Outcome) {
		status := "ok"
		if outcome.Cancelled {
			status = "cancelled"
		} else if outcome.Code != "" {
			status = string(outcome.Code)
		}
		m.models.calls.of([2]string{model, status}).record(time.Since(started).Seconds())
		if outcome.FirstChunk > 0 {
			m.models.firstChunk.of(model).Observe(outcome.FirstChunk.Seconds())
		}
	}
}
