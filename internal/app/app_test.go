package app_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"toolchat/internal/app"
	"toolchat/internal/app/apptest"
	"toolchat/internal/config"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func rewrite(t *testing.T, service *apptest.Service, config string) error {
	t.Helper()
	if err := os.WriteFile(service.ConfigPath, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return service.App.Reload()
}

// mcpConfig starts an MCP server with read-only tools of the given names, and
// returns a config that calls it "get".
func mcpConfig(t *testing.T, names ...string) string {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	for _, name := range names {
		sdk.AddTool(server, &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "from " + name}}}, nil, nil
			})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(web.Close)
	return fmt.Sprintf("tools: {mcp: {get: {url: %q}}}", web.URL)
}

func TestRunKeepsAServerThatAReloadRemoves(t *testing.T) {
	config := mcpConfig(t, "time")
	asked, reloaded := make(chan struct{}), make(chan struct{})
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Last().Role == "tool" {
			return providertest.Text("Done.")
		}
		close(asked)
		<-reloaded
		return providertest.Calls(providertest.Call{ID: "a", Name: "get_time"})
	})
	service := apptest.Start(t, apptest.Options{Provider: model.URL})
	if err := rewrite(t, service, config); err != nil {
		t.Fatal(err)
	}

	var running sync.WaitGroup
	running.Go(func() { service.Chat(apptest.Question("Go", nil)).Has("messages.2.content", "from time") })
	<-asked
	if err := rewrite(t, service, "tools: {builtin: []}"); err != nil {
		t.Error(err)
	}
	service.Get("/v1/tools").Has("tools", "[]", "sources", "[]")
	close(reloaded)
	running.Wait()
}

func TestServerCannotTakeAnotherToolsName(t *testing.T) {
	config := mcpConfig(t, "weather", "time")
	service := apptest.Start(t, apptest.Options{})
	if err := rewrite(t, service, config); err != nil {
		t.Fatal(err)
	}
	service.Get("/v1/tools").Has("tools.#.source", `["builtin","mcp:get","builtin","builtin"]`, "sources", `[{"name":"mcp:get","skipped":1,"status":"ready"}]`)
}

func TestReloadThatNeedsARestartChangesNothing(t *testing.T) {
	service := apptest.Start(t, apptest.Options{Config: "keys: {a: {key: k}}"})
	if err := rewrite(t, service, "log_level: debug"); err == nil || !strings.Contains(err.Error(), "takes a restart") {
		t.Errorf("got %v", err)
	}
	service.Get("/v1/tools").Want(http.StatusUnauthorized)
}

func TestRunThatOutlastsDrainingStillGetsItsTranscript(t *testing.T) {
	started := make(chan struct{})
	slow := registry.Func("slow", "", registry.Write, func(ctx context.Context, _ struct{}) (string, error) {
		close(started)
		<-ctx.Done()
		return "", ctx.Err()
	})
	model := providertest.New(t, providertest.Calls(providertest.Call{ID: "a", Name: "slow"}))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Config: "limits: {drain_timeout: 1ms}", Tools: []registry.Tool{slow}})
	go func() {
		<-started
		service.Stop()
	}()
	service.Chat(apptest.Question("Go", nil)).Want(http.StatusServiceUnavailable).
		Has("code", "overloaded", "retryable", "false", "run.executions.0.status", "outcome_unknown")
}

func TestServiceIsUpWhileThereIsNoModel(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // So there is no llama.cpp.
	service := apptest.Start(t, apptest.Options{Env: map[string]string{"OPENAI_BASE_URL": "", "TOOLCHAT_LOCAL_MODEL": "missing.gguf"}})

	service.Get("/healthz").Want(http.StatusOK)
	service.Post("/v1/tools/calculate/invoke", `{"args":{"expression":"7/2"}}`).Want(http.StatusOK).Has("message.content", "3.5")
	service.Get("/readyz").Want(http.StatusServiceUnavailable)
	service.Chat(apptest.Question("Go", nil)).Want(http.StatusServiceUnavailable).Has("code", "model_not_ready").Contains("detail", "OPENAI_API_KEY")
	service.Chat(apptest.Question("Go", apptest.Object{"tools": []string{"nope"}})).Want(http.StatusBadRequest)
}

func TestMetricsCanLeaveTheAPIsListener(t *testing.T) {
	service := apptest.Start(t, apptest.Options{Config: "metrics_listen: 127.0.0.1:0"})
	service.Get("/metrics").Want(http.StatusNotFound)
	metrics := service.Client
	metrics.URL = "http://" + service.Logs.FilterMessage("serving metrics").All()[0].ContextMap()["address"].(string)
	if metrics.Metric("toolchat_http_requests_total") != 1 {
		t.Error("the metrics' own listener does not have the request")
	}
}

func TestSlowServerDelaysNothingAndIsReported(t *testing.T) {
	release := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	t.Cleanup(slow.Close)
	defer close(release)
	model := providertest.New(t, providertest.Text("Hi."))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Config: fmt.Sprintf("tools: {mcp: {slow: {url: %q}}}", slow.URL)})

	service.Get("/readyz").Want(http.StatusOK)
	service.Get("/v1/tools").Has("tools.#", "3", "sources.0.status", "starting")
	service.Chat(apptest.Question("Go", nil)).Want(http.StatusOK).Contains("warnings.0", "still starting")
	service.Chat(apptest.Question("Go", apptest.Object{"tools": []string{"slow_*"}})).Want(http.StatusBadRequest).Has("retryable", "true")
	service.Post("/v1/tools/slow_echo/invoke", `{}`).Want(http.StatusNotFound).Has("retryable", "true")
}

func TestDocumentThatIsOutOfReachIsAwaited(t *testing.T) {
	var up atomic.Bool
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "openapi: 3.1.0\npaths: {/a: {get: {}}}")
	}))
	t.Cleanup(host.Close)
	config := fmt.Sprintf("tools: {builtin: [], openapi: {shop: {spec: %q}}, policy: [{match: shop_get_a, timeout: 1s}]}", host.URL)
	service := apptest.Start(t, apptest.Options{Config: config})
	service.Get("/v1/tools").Has("tools", "[]", "sources.0.status", "down")

	up.Store(true)
	for began := time.Now(); service.Get("/v1/tools").Get("sources.0.status").Str != "ready"; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the document was not asked for again")
		}
	}
	up.Store(false)
	if err := service.App.Reload(); err == nil {
		t.Error("a reload went without the document")
	}
	service.Get("/v1/tools").Has("tools.0.policy.timeout_ms", "1000")
}

func TestCheckFindsAPolicyForAToolThatItsServerLacks(t *testing.T) {
	path, servers := filepath.Join(t.TempDir(), "t.yaml"), strings.TrimSuffix(mcpConfig(t, "time"), "}")
	for match, unmatched := range map[string]bool{"get_time": false, "get_tmie": true} {
		if err := os.WriteFile(path, []byte(servers+", policy: [{match: "+match+"}]}"), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := config.Load(config.Flags{Config: path}, func(string) (string, bool) { return "", false })
		if err != nil {
			t.Fatal(err)
		}
		if report, err := app.Check(t.Context(), settings); err != nil || (report.Unmatched != nil) != unmatched {
			t.Errorf("%s: got %v and %v", match, report.Unmatched, err)
		}
	}
}
