//go:build external

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"toolchat/internal/config"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/testkit/packages"
)

const deployDir = "../../deploy"

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(deployDir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// expectRoomToDrain checks a deployment's settings, and that it waits for them.
func expectRoomToDrain(t *testing.T, settings string, grace time.Duration) {
	t.Helper()
	c, err := config.Load(config.Flags{Config: filepath.Join(folderWith(t, settings), "toolchat.yaml")}, func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	if grace < c.Limits.DrainTimeout+30*time.Second {
		t.Errorf("a grace period of %s does not fit a drain of %s", grace, c.Limits.DrainTimeout)
	}
}

func TestCompose(t *testing.T) {
	t.Parallel()
	launch(t, deployDir, nil, "docker-compose", "config").expectExit(1, "TOOLCHAT_API_KEY")
	compose := launch(t, deployDir, []string{"TOOLCHAT_API_KEY=k"}, "docker-compose", "--profile", "postgres", "config", "--format", "json")
	compose.expectExit(0)
	services := gjson.Get(compose.out.String(), "services")
	expectIn(t, services.Get("@keys").Raw, `["llama","postgres","prometheus","replica","toolchat"]`)
	for _, name := range []string{"toolchat", "replica"} {
		grace, _ := time.ParseDuration(services.Get(name + ".stop_grace_period").String())
		expectRoomToDrain(t, read(t, "config/toolchat.yaml"), grace)
	}
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	validator := filepath.Join(packages.Python(t, filepath.Join(deployDir, "requirements.txt")), "bin", "kubernetes-validate")
	var kustomization struct{ Resources []string }
	var settings struct{ Data map[string]string }
	for name, target := range map[string]any{"kustomization.yaml": &kustomization, "config.yaml": &settings} {
		if err := yaml.Unmarshal([]byte(read(t, "kubernetes/"+name)), target); err != nil {
			t.Fatal(err)
		}
	}
	for _, version := range []string{"1.30", "1.37"} {
		launch(t, filepath.Join(deployDir, "kubernetes"), nil, validator, append([]string{"--strict", "-k", version}, kustomization.Resources...)...).
			expectExit(0, "configmap/toolchat", "deployment/toolchat", "poddisruptionbudget/toolchat", "service/toolchat")
	}
	seconds := func(key string) time.Duration {
		duration, _ := time.ParseDuration(regexp.MustCompile(key + `: (\d+)`).FindStringSubmatch(read(t, "kubernetes/deployment.yaml"))[1] + "s")
		return duration
	}
	expectRoomToDrain(t, settings.Data["toolchat.yaml"], seconds("terminationGracePeriodSeconds")-seconds(`sleep: \{seconds`))
}

func TestPrometheusFiles(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(deployDir, "prometheus")
	launch(t, dir, nil, "promtool", "check", "config", "prometheus.yml").expectExit(0, "8 rules found")
	launch(t, dir, nil, "promtool", "test", "rules", "alerts_test.yaml").expectExit(0, "SUCCESS")
}

// TestEveryQueryFindsData scrapes a service that has every kind of trouble.
func TestEveryQueryFindsData(t *testing.T) {
	t.Parallel()
	service, makeTrouble := troubledService(t)
	prometheus := startPrometheus(t, strings.TrimPrefix(service.url, "http://"))
	expectData := func(query string) {
		t.Helper()
		eventually(t, func() string {
			makeTrouble()
			result := prometheus.get("/api/v1/query?query=" + url.QueryEscape("("+query+") >= 0")) // Not NaN.
			return query + "\n" + result
		}, `"value":[`)
	}

	variables := strings.NewReplacer("$instance", ".+", "$__rate_interval", "1m")
	queries := gjson.Get(read(t, "grafana/dashboard.json"), "panels.#.targets.#.expr|@flatten").Array()
	for _, query := range queries {
		expectData(variables.Replace(query.String()))
	}
	alerts := gjson.Get(prometheus.get("/api/v1/rules"), "data.groups.0.rules").Array()
	if len(queries) == 0 || len(alerts) == 0 {
		t.Fatalf("%d queries and %d alerts", len(queries), len(alerts))
	}
	for _, alert := range alerts[1:] {
		expectData(alert.Get("query").String())
	}
	service.signal(syscall.SIGTERM)
	expectIn(t, alerts[0].Raw, "ToolchatDown")
	expectData(alerts[0].Get("query").String())
}

func troubledService(t *testing.T) (service *process, makeTrouble func()) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	t.Cleanup(shop.Close)
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Last().Role == "tool" {
			return providertest.Fail(http.StatusServiceUnavailable, `{"error": {"message": "overloaded"}}`)
		}
		return providertest.Calls(providertest.Call{ID: "a", Name: "order", Arguments: "{}"}, providertest.Call{ID: "b", Name: "refund", Arguments: "{}"})
	})
	service = startService(t, fmt.Sprintf(`
providers: {default: {retries: 0}}
tools:
  http:
    order: {description: Finds an order., url: %[1]q}
    refund: {description: Refunds an order., url: %[1]q, method: POST}
  mcp: {files: {command: not-installed}}`, shop.URL), model.URL)
	write(t, filepath.Join(service.cmd.Dir, "toolchat.yaml"), "spoilt: [")
	return service, func() {
		service.ask("Refund it.")
		service.send(http.MethodPost, "/v1/chat", `{"stream": true, "messages": [{"role": "user", "content": "Refund it."}]}`)
	}
}

func startPrometheus(t *testing.T, target string) *process {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "alerts.yaml"), read(t, "prometheus/alerts.yaml"))
	write(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`
global: {scrape_interval: 1s}
rule_files: [alerts.yaml]
scrape_configs: [{job_name: toolchat, static_configs: [{targets: [%q]}]}]`, target))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	prometheus := launch(t, dir, nil, "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+free.Addr().String())
	prometheus.url = "http://" + free.Addr().String()
	prometheus.await("ready to receive web requests")
	return prometheus
}
