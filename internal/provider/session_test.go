package provider_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func TestAToolRound(t *testing.T) {
	for _, wire := range []string{"chat", "responses"} {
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

func withFallback(t *testing.T, first, second *pt.Server) *run {
	return startWith(t, modelOf(t, provider.Settings{
		System: "Be brief.",
		Providers: map[string]provider.Config{
			"first":          {BaseURL: first.URL, Wire: "responses"},
			provider.Default: {BaseURL: second.URL, Profile: "mistral"},
		},
		Models: map[string]provider.ModelConfig{
			"support": {Provider: "first", Name: "big", Fallback: []string{"backup"}, System: "About orders."},
			"backup":  {Name: "small", System: "Not this."},
		},
	}, "support"))
}

func TestAFallbackInMidRunKeepsTheResults(t *testing.T) {
	call := pt.Reply{Reasoning: "hm", Calls: []pt.Call{{ID: "call_1", Name: "now", Arguments: "{}"}}}
	down := soon(http.StatusServiceUnavailable, "")
	first, second := pt.New(t, call, down, down, down), pt.New(t, call, pt.Text("ok"))
	r := withFallback(t, first, second)
	equal(t, "model", r.step().Model, "support")
	reply := r.step()
	equal(t, "model", reply.Model, "backup")
	contains(t, "warnings", warnings(reply), `went on with "backup"`)
	equal(t, "later warnings", warnings(r.step()), "")
	request := second.Requests()[0]
	equal(t, "name", request.Get("model").Str, "small")
	equal(t, "prompt", request.Messages[0].Content, "Be brief.\n\nAbout orders.")
	equal(t, "result", request.Last().Content, "42")
}

func TestAFallbackIsNoCureForABadRequest(t *testing.T) {
	withFallback(t, pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("No."))), pt.New(t)).fail(problem.ProviderRejected)
}

// narrow is a provider whose context holds limit bytes.
func narrow(t *testing.T, limit int) *pt.Server {
	return pt.NewFunc(t, func(r pt.Request) pt.Reply {
		if len(r.Body) > limit {
			return pt.Fail(http.StatusBadRequest, errorOf("This model's maximum context length is 4096 tokens."))
		}
		return pt.Text("ok")
	})
}

func TestAnOverflowGivesUpTheLeastFirst(t *testing.T) {
	big := strings.Repeat("é", 5000)
	rounds := func(prefix string, count int, text string) (messages []string) {
		for i := range count {
			id := fmt.Sprint(prefix, i)
			messages = append(messages, asks(id), result(id, text))
		}
		return messages
	}
	oldTurn := []string{says("user", big), asks("old"), result("old", "1"), says("assistant", "done")}
	for name, c := range map[string]struct {
		before, after []string
		kept          int
		warning       string
		lastIsWhole   bool
	}{
		"old results":       {nil, rounds("a", 3, big), 8, "shortened in", true},
		"old turns":         {slices.Concat(oldTurn, oldTurn), rounds("a", 1, big), 4, "8 old messages", true},
		"the newest result": {oldTurn[1:], rounds("a", 1, strings.Repeat(big, 50)), 7, "shortened in", false},
		"one long turn":     {nil, rounds("a", 100, "1"), 100, "old messages", true},
	} {
		t.Run(name, func(t *testing.T) {
			server := narrow(t, 14_000)
			r := start(t, provider.Config{BaseURL: server.URL}, slices.Concat([]string{says("system", "Stay.")}, c.before, []string{question}, c.after)...)
			transcript := slices.Clone(r.Messages)
			contains(t, "warnings", warnings(r.step()), c.warning)
			requests := server.Requests()
			accepted := requests[len(requests)-1]
			equal(t, "messages sent", len(accepted.Messages), c.kept)
			equal(t, "instructions", accepted.Messages[0].Content, "Stay.")
			contains(t, "question", string(accepted.Body), question)
			equal(t, "the last result is whole", accepted.Last().Content == transcript[len(transcript)-1].Text(), c.lastIsWhole)
			equal(t, "the transcript is unchanged", reflect.DeepEqual(transcript, r.Messages[:len(transcript)]), true)
			r.step()
			equal(t, "requests for the next step", len(server.Requests())-len(requests), 1)
		})
	}
}

func TestInputThatIsSilentlyDroppedIsPointedOut(t *testing.T) {
	r := start(t, provider.Config{BaseURL: pt.New(t,
		pt.Reply{Text: "a", Usage: pt.Usage{Prompt: 3000}}, pt.Reply{Text: "b", Usage: pt.Usage{Prompt: 2000}}).URL})
	r.step()
	contains(t, "warnings", warnings(r.step()), "dropping input")
}
