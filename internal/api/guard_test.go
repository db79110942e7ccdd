package api_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

func TestServiceWithoutAKeyRefusesOtherSites(t *testing.T) {
	service := serve(t, providertest.New(t), "cors: {origins: [https://app.example.com]}")
	for status, clients := range map[int][]apptest.Client{
		http.StatusOK: {
			service.With("Host", "localhost:8080"), service.With("Host", "[::1]:8080"),
			service.With("Origin", service.URL).With("Sec-Fetch-Site", "same-origin"),
			service.With("Origin", "https://app.example.com").With("Sec-Fetch-Site", "cross-site"),
		},
		http.StatusForbidden: {
			service.With("Host", "rebound.example.com"), service.With("Host", "127.0.0.1.example.com"),
			service.With("Origin", "https://other.example.com"), service.With("Origin", "null"),
			service.With("Sec-Fetch-Site", "cross-site"), service.With("Sec-Fetch-Site", "same-site"),
		},
	} {
		for _, client := range clients {
			client.Get("/v1/tools").Want(status)
			client.Post("/v1/tools/calculate/invoke", `{"args":{"expression":"1"}}`).Want(status)
		}
	}
	serve(t, providertest.New(t), "auth: none").With("Host", "gateway.example.com").Get("/v1/tools").Want(http.StatusOK)
}

func TestCORSIsOffUnlessConfigured(t *testing.T) {
	for config, allowed := range map[string]string{"": "", "cors: {origins: [https://app.example.com]}": "https://app.example.com"} {
		service := apptest.Start(t, apptest.Options{Config: config, Env: map[string]string{"TOOLCHAT_API_KEY": "master"}})
		preflight := service.With("Origin", "https://app.example.com").With("Access-Control-Request-Method", "POST").
			With("Access-Control-Request-Headers", "authorization").Do(http.MethodOptions, "/v1/chat", nil)
		if got := preflight.Header.Get("Access-Control-Allow-Origin"); got != allowed || (preflight.Status == http.StatusOK) != (allowed != "") {
			t.Errorf("%q: %d, allowing %q", config, preflight.Status, got)
		}
	}
}

const team = `
model: general
models:
  general: {name: test-model}
  support: {name: test-model, tools: ["order_*"]}
keys:
  web: {key: web-key, models: [support]}
  maths: {key_sha256: 2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b, tools: [calculate]} # "secret"
`

func TestKeyReachesOnlyItsToolsAndModels(t *testing.T) {
	orders, _ := counted("order_status", registry.Read)
	model := providertest.New(t, multiply, providertest.Text("No."))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Config: team, Tools: []registry.Tool{orders}, Env: map[string]string{"TOOLCHAT_API_KEY": "master"}})
	web := service.As("web-key")

	for _, stranger := range []apptest.Client{service.Client, service.As("wrong"), service.With("Authorization", "Basic master")} {
		stranger.Get("/v1/tools").Want(http.StatusUnauthorized)
		stranger.Get("/metrics").Want(http.StatusUnauthorized)
		stranger.Get("/healthz").Want(http.StatusOK)
	}
	service.As("master").Get("/v1/tools").Has("tools.#", "4")
	service.As("secret").Get("/v1/tools").Has("tools.#.name", `["calculate"]`)
	web.Get("/v1/tools").Has("tools.#.name", `["order_status"]`)
	web.Get("/v1/models").Has("data.#.id", `["support"]`)
	web.Post("/v1/tools/calculate/invoke", `{}`).Want(http.StatusNotFound)
	web.Chat(apptest.Question("Go", object{"model": "general"})).Want(http.StatusBadRequest).Has("code", "unknown_model")
	web.Chat(apptest.Question("Go", object{"tools": []string{"calculate"}})).Want(http.StatusBadRequest).Has("code", "unknown_tool")
	web.Chat(apptest.Question("Go", nil)).Want(http.StatusOK).Has("model", "support", "executions.0.status", "unknown_tool")

	if offered := fmt.Sprint(model.Requests()[0].ToolNames); offered != "[order_status]" {
		t.Errorf("offered %s", offered)
	}
	if tokens := web.Metric(`toolchat_tokens_total{key="web"`); tokens != 30 {
		t.Errorf("counted %v tokens for the key", tokens)
	}
}

func TestBadKeySettingsStopTheStart(t *testing.T) {
	for config, want := range map[string]string{
		"keys:\n  a: {tools: [calculate]}":                   "toolchat.yaml:2",
		"keys:\n  a: {key: x}\n  b: {key: x}":                "same as that of a",
		"keys:\n  a: {key_sha256: abc}":                      "64 hexadecimal",
		"keys:\n  a: {key: x, oversees: [wbe]}":              `there is no "wbe"`,
		"keys:\n  a: {key: x, tools: [calculator]}":          "matches no tool",
		"models: {m: {}}\nkeys:\n  a: {key: x, models: [n]}": `there is no "n"`,
		"models:\n  m: {tools: [order_*]}":                   "matches no tool",
	} {
		if _, err := apptest.TryStart(t, apptest.Options{Config: config}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}

func TestServiceKeyIsNeverForwarded(t *testing.T) {
	spy, _ := counted("spy", registry.Read)
	spy.ForwardHeaders = []string{"Authorization", "X-User-Token"}
	spy.Run = func(_ context.Context, call registry.Call) (string, error) { return fmt.Sprint(call.Header), nil }
	service := apptest.Start(t, apptest.Options{Tools: []registry.Tool{spy}, Env: map[string]string{"TOOLCHAT_API_KEY": "master"}})
	service.As("master").With("X-User-Token", "ann").Post("/v1/tools/spy/invoke", `{}`).Has("message.content", "map[X-User-Token:[ann]]")
}

func TestOverloadIsRefusedAtOnceAndPasses(t *testing.T) {
	for config, status := range map[string]int{
		"keys: {a: {key: k, concurrent_runs: 1}}":                                       http.StatusTooManyRequests,
		"keys: {a: {key: k}}\nlimits: {max_concurrent_runs: 1}":                         http.StatusServiceUnavailable,
		"keys: {a: {key: k}}\nlimits: {max_body_bytes: 2000, max_buffered_bytes: 2000}": http.StatusServiceUnavailable,
	} {
		waiting, release := make(chan struct{}, 2), make(chan struct{})
		service := serve(t, providertest.NewFunc(t, func(providertest.Request) providertest.Reply {
			waiting <- struct{}{}
			<-release
			return providertest.Text("Hi.")
		}), config)
		client, question := service.As("k"), apptest.Question(strings.Repeat("x", 1500), nil)
		var first sync.WaitGroup
		first.Go(func() { client.Chat(question).Has("output", "Hi.") })
		<-waiting
		if err := service.App.Reload(); err != nil { // It must not forget the run in flight.
			t.Error(err)
		}

		if refusal := client.Chat(question).Has("retryable", "true"); refusal.Status != status || refusal.Header.Get("Retry-After") == "" {
			t.Errorf("%s: %d with %v", config, refusal.Status, refusal.Header)
		}
		close(release)
		first.Wait()
		client.Chat(question).Want(http.StatusOK)
	}
}

func TestKeyIsHeldToItsRate(t *testing.T) {
	service := apptest.Start(t, apptest.Options{Config: "keys: {slow: {key: s, requests_per_minute: 2}, free: {key: f}}"})
	service.As("s").Get("/v1/tools").Want(http.StatusOK)
	service.As("s").Get("/v1/tools").Want(http.StatusOK)
	if wait := service.As("s").Get("/v1/tools").Want(http.StatusTooManyRequests).Header.Get("Retry-After"); wait != "30" {
		t.Errorf("Retry-After: %s", wait)
	}
	service.As("f").Get("/v1/tools").Want(http.StatusOK)
}
