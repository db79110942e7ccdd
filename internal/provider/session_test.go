package provider_test

import (
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func TestAToolRound(t *testing.T) {
	for _, wire := range []string{"chat"} {
		t.Run(wire, func(t *testing.T) {
			bothWays(t, func(t *testing.T, streamed bool) {
				first := pt.Calls(pt.Call{ID: "a", Name: "calc", Arguments: `{"x":1}`, Signature: "c2ln"}, pt.Call{ID: "b", Name: "now", Arguments: "{}"})
				first.Reasoning = "I need tools."
				server := pt.New(t, first, pt.Reply{Text: "It is \"42\" 😀.", Usage: pt.Usage{Prompt: 30, Completion: 4, Cached: 8}})
				r, stream := start(t, provider.Config{BaseURL: server.URL, APIKey: "secret", Wire: wire}), &recorder{}
				if streamed {
					r.Stream = stream
				}
				calls := r.step().Message
				equal(t, "content", calls.Content, "null")
				equal(t, "second call", calls.ToolCalls[1], chat.ToolCall{ID: "b", Name: "now", Arguments: "{}"})
				answer := r.step()
				equal(t, "answer", answer.Message.Text(), `It is "42" 😀.`)
				equal(t, "usage", answer.Usage, chat.Usage{PromptTokens: 30, CompletionTokens: 4, TotalTokens: 34, CachedTokens: 8})
				equal(t, "warnings", warnings(answer), "")
				request := server.Requests()[1]
				equal(t, "key", request.Header.Get("Authorization"), "Bearer secret")
				equal(t, "messages", len(request.Messages), 4)
				if streamed {
					equal(t, "text", stream.text, answer.Message.Text())
					equal(t, "reasoning", stream.reasoning, "I need tools.")
					equal(t, "calls offered", len(stream.calls), 2)
				}
			})
		})
	}
}
