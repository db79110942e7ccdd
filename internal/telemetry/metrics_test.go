package telemetry

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
)

func TestMetrics(t *testing.T) {
	m := NewMetrics()
	m.Executed("calculate", registry.OK, 0.25)
	m.Executed("calculate", registry.OK, 0.25)
	m.Executed("calculate", registry.TimedOut, 30)
	m.RunStarted()
	m.RunStarted()
	m.RunEnded("completed", "answer", 1)
	m.Request("/v1/chat", "MADE-UP", http.StatusMethodNotAllowed, 0)
	m.Tokens("web", "small", chat.Usage{PromptTokens: 10, CompletionTokens: -1, CachedTokens: 4})
	m.Reloaded(false)
	m.Sources([]registry.SourceStatus{{Name: "mcp:gone", State: registry.SourceReady}}, 9)
	m.Sources([]registry.SourceStatus{{Name: "mcp:files", State: registry.SourceDown}}, 3)
	for _, outcome := range []provider.Outcome{{FirstChunk: time.Second}, {Cancelled: true}, {Code: "provider_error"}} {
		_, end := m.ModelCall(t.Context(), provider.Call{Model: "made-up", Label: "small"})
		end(outcome)
	}

	page := httptest.NewRecorder()
	m.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`toolchat_tool_executions_total{status="ok",tool="calculate"} 2`,
		`toolchat_tool_duration_seconds_count{tool="calculate"} 3`,
		`toolchat_tool_duration_seconds_sum{tool="calculate"} 30.5`,
		`toolchat_runs_active 1`,
		`toolchat_runs_total{status="completed",stop_reason="answer"} 1`,
		`toolchat_http_requests_total{method="_other",route="/v1/chat",status="405"} 1`,
		`toolchat_tokens_total{key="web",model="small",type="prompt"} 10`,
		`toolchat_tokens_total{key="web",model="small",type="completion"} 0`,
		`toolchat_config_last_reload_successful 0`,
		`toolchat_config_reloads_total{result="error"} 1`,
		`toolchat_tool_source_up{source="mcp:files"} 0`,
		`toolchat_tools 3`,
		`toolchat_model_calls_total{model="small",status="ok"} 1`,
		`toolchat_model_calls_total{model="small",status="cancelled"} 1`,
		`toolchat_model_calls_total{model="small",status="provider_error"} 1`,
		`toolchat_model_first_chunk_seconds_count{model="small"} 1`,
	} {
		if !strings.Contains(page.Body.String(), "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	for _, label := range []string{"mcp:gone", "made-up", "MADE-UP"} {
		if strings.Contains(page.Body.String(), label) {
			t.Errorf("%s is in a label", label)
		}
	}
	if problems, err := testutil.GatherAndLint(m.registry); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}
}

// BenchmarkConversation records what one conversation with one tool call does.
func BenchmarkConversation(b *testing.B) {
	m := NewMetrics()
	b.ReportAllocs()
	for b.Loop() {
		m.RunStarted()
		for range 2 {
			_, end := m.ModelCall(b.Context(), provider.Call{Label: "small"})
			end(provider.Outcome{})
		}
		m.Executed("calculate", registry.OK, 0.001)
		m.Tokens("web", "small", chat.Usage{PromptTokens: 10, CompletionTokens: 5})
		m.RunEnded("completed", "answer", 0.5)
		m.Request("/v1/chat", http.MethodPost, http.StatusOK, 0.5)
	}
}
