package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"toolchat/internal/provider/providertest"
)

func example(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../examples", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExamplesPassTheCheck(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"http-tools.yaml":    {"releases", "repository", "Tools: 3."},
		"openapi-tools.yaml": {"service_cancelRun  openapi:service  write   required", "service_getRun", "Tools: 4."},
		"mcp-tools.yaml":     {"mcp:manual is down"}, // There is no PATH. TestMCPExample has one.
	} {
		launch(t, "", []string{noProvider}, binary, "check", "--config", example(t, name)).expectExit(0, want...)
	}
}

// relay is a model that makes one call, and answers with its result.
func relay(t *testing.T, tool, arguments string) string {
	return providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Last().Role == "tool" {
			return providertest.Text(request.Last().Content)
		}
		return providertest.Calls(providertest.Call{ID: "call_1", Name: tool, Arguments: arguments})
	}).URL
}

func TestHTTPExample(t *testing.T) {
	t.Parallel()
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `[{"tag_name": %q, "published_at": "2026-08-11T17:00:00Z", "body": "Long notes."}]`, r.URL)
	}))
	t.Cleanup(github.Close)
	service := startService(t, "", relay(t, "releases", `{"owner": "cli", "name": "cli", "per_page": 1}`),
		"TOOLCHAT_CONFIG="+example(t, "http-tools.yaml"), "GITHUB_API_URL="+github.URL)
	expectAnswer(t, service.ask("What is new?"), `[{"published_at":"2026-08-11T17:00:00Z","tag_name":"/repos/cli/cli/releases?per_page=1"}]`)
}

func TestOpenAPIExample(t *testing.T) {
	t.Parallel()
	watched := startService(t, "", providertest.New(t).URL, "TOOLCHAT_API_KEY=callers-key")
	service := startService(t, "", relay(t, "service_listTools", `{}`),
		"TOOLCHAT_CONFIG="+example(t, "openapi-tools.yaml"), "SERVICE_URL="+watched.url, "TOOLCHAT_API_KEY=callers-key")
	expectIn(t, service.ask("Which tools are there?", "Authorization", "Bearer callers-key"), "get_weather")
}
