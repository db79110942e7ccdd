//go:build external

package clients_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
	"toolchat/internal/testkit/packages"
)

func TestRedoclyFindsNothing(t *testing.T) {
	t.Parallel()
	redocly := filepath.Join(packages.NPM(t, "testdata"), "node_modules", ".bin", "redocly")
	run(t, checkout, []string{"REDOCLY_TELEMETRY=off", "REDOCLY_SUPPRESS_UPDATE_NOTICE=true"},
		redocly, "lint", "--config", "api/redocly.yaml", "api/openapi.yaml")
}

func TestSchemathesisFindsNothing(t *testing.T) {
	t.Parallel()
	// The model calls each tool that it is offered, so that runs also pause for approvals and clients.
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Last().Role == "tool" || request.Get("tool_choice").Str == "none" {
			return providertest.Text("{}")
		}
		reply := providertest.Text("{}")
		for _, name := range request.ToolNames {
			reply.Calls = append(reply.Calls, providertest.Call{ID: name, Name: name, Arguments: arguments[name]})
		}
		return reply
	})
	refund := registry.Func("refund", "", registry.Write, func(context.Context, struct{}) (string, error) { return "done", nil })
	service := apptest.Start(t, apptest.Options{
		Provider: model.URL, Tools: []registry.Tool{refund}, Env: map[string]string{"TOOLCHAT_API_KEY": apiKey},
		Config: "tools: {builtin: [calculate], policy: [{match: refund, approval: required}]}",
	})

	dir, client := t.TempDir(), service.As(apiKey)
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	var ids []byte
	for i := range 30 {
		conversation := fmt.Sprint("talk-", i)
		paused := client.Chat(apptest.Question("Refund it", apptest.Object{"conversation": conversation})).Want(http.StatusOK)
		ids = fmt.Appendf(ids, "%q\n%q\n", paused.Get("id").Str, conversation)
	}
	must(t, os.WriteFile(filepath.Join(dir, "ids.dict"), ids, 0o600))

	t.Log(run(t, dir, []string{"API_KEY=" + apiKey}, pythonProgram(t, "schemathesis"), "--no-color", "run", service.URL+"/openapi.yaml"))

	for _, route := range []string{"/v1/chat/completions", "/v1/runs/{id}/cancel", "/v1/tools/{name}/invoke"} {
		if client.Metric(fmt.Sprintf(`toolchat_http_requests_total{method="POST",route=%q,status="200"}`, route)) == 0 {
			t.Errorf("no request to %s got past the checks, so its reply was not tried", route)
		}
	}
}
