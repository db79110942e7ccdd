package telemetry

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// UnknownTool is the label of a tool whose name a model or a client made up.
const UnknownTool = "_unknown"

// Bounds in seconds. A tool can take microseconds, and a run minutes.
var (
	toolBuckets = []float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120}
	runBuckets  = []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640}
)

// Metrics counts what the service does, on a registry of its own. Its callers
// pass only labels that the operator or the code chose.
type Metrics struct {
	registry *prometheus.Registry

	executions *series[[2]string, timed]
	runs       *series[[2]string, timed]
	requests   *series[requestLabels, timed]
	tokens     *series[[2]string, tokenCounters]
	activeRuns prometheus.Gauge
	models     modelMetrics

	reloads  *prometheus.CounterVec
	reloadOK prometheus.Gauge
	tools    prometheus.Gauge

	sourceUp    *prometheus.GaugeVec
	sourcesMu   sync.Mutex
	sourceNames map[string]bool
}

// timed counts one kind of event and records how long each took.
type timed struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

func (t timed) record(seconds float64) {
	t.count.Inc()
	t.duration.Observe(seconds)
}

type requestLabels struct {
	route, method string
	status        int
}

type tokenCounters struct{ prompt, completion, cached prometheus.Counter }

// factory registers metrics under the service's prefix.
type factory struct{ promauto.Factory }

func (f factory) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Namespace: "toolchat", Name: name, Help: help}, labels)
}

func (f factory) gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return f.NewGaugeVec(prometheus.GaugeOpts{Namespace: "toolchat", Name: name, Help: help}, labels)
}

func (f factory) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Namespace: "toolchat", Name: name, Help: help, Buckets: buckets}, labels)
}

// NewMetrics returns the service's metrics, beside those of Go and the process.
func NewMetrics() *Metrics {
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := factory{promauto.With(all)}
	m := &Metrics{
		registry:   all,
		executions: f.executions(),
		runs:       f.runs(),
		requests:   f.requests(),
		tokens:     f.tokens(),
		models:     f.models(),
		activeRuns: f.gauges("runs_active", "Runs under way.").WithLabelValues(),
		reloads:    f.counters("config_reloads_total", "Attempts to apply a changed config.", "result"),
		reloadOK:   f.gauges("config_last_reload_successful", "0 while a refused config leaves the one before it in force.").WithLabelValues(),
		tools:      f.gauges("tools", "Tools in the registry.").WithLabelValues(),
		sourceUp:   f.gauges("tool_source_up", "1 if an MCP server or OpenAPI source is ready.", "source"),
	}
	m.reloadOK.Set(1)
	m.reloads.WithLabelValues("ok")
	m.reloads.WithLabelValues("error")
	return m
}

// Handler serves the metrics to Prometheus.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (f factory) executions() *series[[2]string, timed] {
	count := f.counters("tool_executions_total", "Tool executions, by how they ended.", "tool", "status")
	duration := f.histograms("tool_duration_seconds", "Time of an execution, with its wait for a slot and its retries.", toolBuckets, "tool")
	return newSeries(func(labels [2]string) timed {
		return timed{count.WithLabelValues(labels[:]...), duration.WithLabelValues(labels[0])}
	})
}

// Executed records one execution. tool is UnknownTool if the server has none of that name.
func (m *Metrics) Executed(tool string, status registry.Status, seconds float64) {
	m.executions.of([2]string{tool, string(status)}).record(seconds)
}

func (f factory) runs() *series[[2]string, timed] {
	count := f.counters("runs_total", "Runs that ended or paused.", "status", "stop_reason")
	duration := f.histograms("run_duration_seconds", "Time of a run until it ended or paused.", runBuckets).WithLabelValues()
	return newSeries(func(labels [2]string) timed { return timed{count.WithLabelValues(labels[:]...), duration} })
}

// RunStarted counts a run as active until RunEnded.
func (m *Metrics) RunStarted() { m.activeRuns.Inc() }

// RunEnded records a run that has ended or paused.
func (m *Metrics) RunEnded(status, stopReason string, seconds float64) {
	m.activeRuns.Dec()
	m.runs.of([2]string{status, stopReason}).record(seconds)
}

func (f factory) requests() *series[requestLabels, timed] {
	count := f.counters("http_requests_total", "HTTP requests, by route pattern.", "route", "method", "status")
	duration := f.histograms("http_request_duration_seconds", "Time until a reply or a stream has ended.", runBuckets, "route")
	return newSeries(func(labels requestLabels) timed {
		return timed{count.WithLabelValues(labels.route, labels.method, strconv.Itoa(labels.status)), duration.WithLabelValues(labels.route)}
	})
}

// Request records an HTTP request. route is the router's pattern, never the path.
func (m *Metrics) Request(route, method string, status int, seconds float64) {
	switch method {
	case http.MethodPost, http.MethodGet, http.MethodHead, http.MethodDelete, http.MethodOptions, http.MethodPut, http.MethodPatch:
	default: // A client can make up any method.
		method = "_other"
	}
	m.requests.of(requestLabels{route, method, status}).record(seconds)
}

func (f factory) tokens() *series[[2]string, tokenCounters] {
	count := f.counters("tokens_total", "Tokens that providers reported. Cached tokens are a part of prompt tokens.", "key", "model", "type")
	return newSeries(func(labels [2]string) tokenCounters {
		of := func(kind string) prometheus.Counter { return count.WithLabelValues(labels[0], labels[1], kind) }
		return tokenCounters{prompt: of("prompt"), completion: of("completion"), cached: of("cached")}
	})
}

// Tokens adds usage to the account of a named key and a model.
func (m *Metrics) Tokens(key, model string, usage chat.Usage) {
	counters := m.tokens.of([2]string{key, model})
	// A counter panics below zero, and the numbers are a provider's.
	counters.prompt.Add(float64(max(usage.PromptTokens, 0)))
	counters.completion.Add(float64(max(usage.CompletionTokens, 0)))
	counters.cached.Add(float64(max(usage.CachedTokens, 0)))
}

// Reloaded records an attempt to apply a changed config.
func (m *Metrics) Reloaded(ok bool) {
	result := "error"
	if ok {
		result = "ok"
	}
	m.reloads.WithLabelValues(result).Inc()
	m.reloadOK.Set(oneIf(ok))
}

// Sources records the state of all sources, and forgets those that are gone.
func (m *Metrics) Sources(sources []registry.SourceStatus, toolCount int) {
	m.sourcesMu.Lock()
	defer m.sourcesMu.Unlock()
	m.tools.Set(float64(toolCount))
	names := map[string]bool{}
	for _, source := range sources {
		names[source.Name] = true
		m.sourceUp.WithLabelValues(source.Name).Set(oneIf(source.State == registry.SourceReady))
	}
	for name := range m.sourceNames {
		if !names[name] {
			m.sourceUp.DeleteLabelValues(name)
		}
	}
	m.sourceNames = names
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
