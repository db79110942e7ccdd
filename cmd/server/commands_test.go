package main

import (
	"net/http"
	"strings"
	"testing"

	"toolchat/internal/provider/providertest"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, settings, args string
		code                 int
		want                 []string
	}{
		{"version", "", "--version", 0, []string{"toolchat 1.2.3\n"}},
		{"help", "", "--help", 0, []string{"check", "--listen", "TOOLCHAT_LISTEN", "OPENAI_API_KEY"}},
		{"a mistyped flag", "", "--lisen x", 80, []string{`did you mean "--listen"`}},
		{"no key off loopback", "", "--listen 0.0.0.0:8080", 1, []string{"export TOOLCHAT_API_KEY=", "toolchat --listen 0.0.0.0:8080", "docker run"}},
		{"check without a file", "", "check", 0, []string{"calculate", "get_weather", "search_web", "Tools: 3."}},
		{"check lists policies", "tools: {builtin: [calculate], policy: [{match: calculate, approval: required, timeout: 2s}]}", "check", 0,
			[]string{"calculate  builtin  read    required  2s", "toolchat.yaml is valid. Tools: 1."}},
		{"an unknown key", "limits:\n  maxsteps: 3", "check", 1, []string{"toolchat.yaml:2: ", "write max_steps"}},
		{"a policy for no tool", "tools:\n  policy:\n    - match: calculator", "check", 1, []string{"toolchat.yaml:3: tools.policy.0.match: ", "calculate, get_weather"}},
		{"a bad tool stops the start", "tools:\n  http:\n    a:\n      description: A.\n      url: shop/orders", "", 1, []string{"toolchat.yaml:5: tools.http.a.url: "}},
		{"an unknown provider", "models:\n  a:\n    provider: gemni", "check", 1, []string{"toolchat.yaml:3: models.a.provider: "}},
		{"an empty key", "keys:\n  web:\n    key: ''", "check", 1, []string{"keys.web"}},
		{"a source that is down", "tools: {mcp: {files: {command: not-installed}}}", "check", 0, []string{"warning: mcp:files is down", "command was not found"}},
		{"strict", "tools: {mcp: {files: {command: not-installed}}}", "check --strict", 1, []string{"not ready: mcp:files"}},
		{"nothing to be healthy", "listen: 127.0.0.1:1", "healthcheck", 1, []string{"127.0.0.1:1"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			launch(t, folderWith(t, test.settings), []string{noProvider}, binary, strings.Fields(test.args)...).expectExit(test.code, test.want...)
		})
	}
}

func TestKeygenMakesAKeyThatTheServiceTakes(t *testing.T) {
	t.Parallel()
	keygen := launch(t, "", nil, binary, "keygen", "shop")
	key, settings := keygen.await(`(tc_\w+)\n`), keygen.await(`keys:\n.*\n`)
	service := startService(t, settings, providertest.New(t, providertest.Text("Hello.")).URL)

	expectIn(t, service.ask("Hi", "Authorization", "Bearer tc_WRONG"), `"status":401`)
	expectAnswer(t, service.ask("Hi", "Authorization", "Bearer "+key), "Hello.")
	expectIn(t, service.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+key), `toolchat_tokens_total{key="shop"`)

	// The image listens on all addresses, and its check must not depend on the file.
	everywhere := "TOOLCHAT_LISTEN=" + strings.Replace(service.url, "http://127.0.0.1", "0.0.0.0", 1)
	launch(t, folderWith(t, "spoilt: ["), []string{everywhere}, binary, "healthcheck").expectExit(0)
}
