// Package clients_test uses the service through other people's clients.
package clients_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

const apiKey = "test-key"

// sdkConfig has a model on each wire, and one whose tools setting names a write.
const sdkConfig = `
providers:
  chat: {base_url: %[1]q, retries: 0}
  responses: {base_url: %[1]q, wire: responses}
models:
  plain: {provider: chat}
  clerk: {provider: chat, tools: [calculate, save, refund]}
  reasoner: {provider: responses}
tools:
  builtin: [calculate]
  policy: [{match: refund, approval: required}]
`

// serveSDKs starts the service that every SDK's tests talk to.
func serveSDKs(t *testing.T) *apptest.Service {
	write := func(name string) registry.Tool {
		return registry.Func(name, "", registry.Write, func(context.Context, struct{}) (string, error) { return "done", nil })
	}
	return apptest.Start(t, apptest.Options{
		Config: fmt.Sprintf(sdkConfig, providertest.NewFunc(t, obey).URL),
		Env:    map[string]string{"TOOLCHAT_API_KEY": apiKey},
		Tools:  []registry.Tool{write("save"), write("refund")},
	})
}

var arguments = map[string]string{
	"calculate": `{"expression":"123 * 456"}`, "locate": `{"who":"me"}`, "save": "{}", "refund": "{}",
}

// obey is a model whose script is the last user message, so that a test says in
// its own language what should happen. "calculate, locate+save, answer" is three
// replies, of which the second has two calls. The model counts the replies that
// it can see, so a server's round must not come before a client's.
func obey(request providertest.Request) providertest.Reply {
	var script, results []string
	step := 0
	for _, message := range request.Messages {
		switch message.Role {
		case "user":
			script, results, step = strings.Split(message.Content, ", "), nil, 0
		case "assistant":
			step++
		case "tool":
			results = append(results, message.Content)
		}
	}
	switch script[step] {
	case "answer":
		return providertest.Text("Results: " + strings.Join(results, " and "))
	case "json":
		return providertest.Text(`{"product": ` + results[0] + `}`)
	case "list":
		return providertest.Text(strings.Join(request.ToolNames, " "))
	case "state":
		return providertest.Text(strings.Join(stateIn(request), " "))
	case "fail":
		return providertest.Fail(http.StatusInternalServerError, `{"error":{"message":"The model broke."}}`)
	case "muse":
		return providertest.Reply{Text: "Half", Calls: []providertest.Call{{ID: "call_1", Name: "calculate", Arguments: arguments["calculate"]}}}
	}
	// A client that drops signatures cannot be given any, since the provider demands them back.
	names, signed := strings.CutPrefix(script[step], "signed ")
	var calls []providertest.Call
	for name := range strings.SplitSeq(names, "+") {
		calls = append(calls, providertest.Call{ID: fmt.Sprintf("call_%d_%d_%t", step, len(calls), signed), Name: name, Arguments: arguments[name]})
	}
	if signed {
		return thoughtful(calls...)
	}
	return providertest.Calls(calls...)
}

const (
	reasoning        = "Thinking."
	reasoningDetails = `[{"type":"reasoning.encrypted","data":"sealed"}]`
	thinkingBlocks   = `[{"type":"redacted_thinking","data":"sealed"}]`
)

// thoughtful is a reply with every kind of provider state that its wire has.
func thoughtful(calls ...providertest.Call) providertest.Reply {
	calls[0].Signature = "sealed"
	return providertest.Reply{
		Calls: calls, Reasoning: reasoning, State: map[string]string{"reasoning_details": reasoningDetails, "thinking_blocks": thinkingBlocks},
	}
}

// stateIn names the kinds of state that came back to the provider.
func stateIn(request providertest.Request) []string {
	var kinds []string
	for _, kind := range []struct{ name, path string }{
		{"signature", `messages.#(tool_calls.0.extra_content.google.thought_signature=="sealed")`},
		{"reasoning", `messages.#(reasoning_content=="` + reasoning + `")`},
		{"details", `messages.#(reasoning_details.0.data=="sealed")`},
		{"blocks", `messages.#(thinking_blocks.0.data=="sealed")`},
		{"items", `input.#(type=="reasoning")`},
	} {
		if request.Get(kind.path).Exists() {
			kinds = append(kinds, kind.name)
		}
	}
	return kinds
}
