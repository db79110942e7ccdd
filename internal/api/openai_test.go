package api_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

// These tests hold the route's rules on the wire. test/clients has the SDKs.

const completionsPath = "/v1/chat/completions"

const completionsConfig = `
models:
  plain: {name: test-model}
  clerk: {name: test-model, tools: [calculate, save, refund]}
tools:
  builtin: [calculate]
  policy: [{match: "*fund", approval: required}]
`

func serveCompletions(t *testing.T, config string, replies ...providertest.Reply) (*apptest.Service, *providertest.Server) {
	model := providertest.New(t, replies...)
	var tools []registry.Tool
	for name, effect := range map[string]registry.Effect{
		"save": registry.Write, "touch": registry.Idempotent, "refund": registry.Write, "read_fund": registry.Read,
	} {
		tools = append(tools, registry.Func(name, "", effect, func(context.Context, struct{}) (string, error) { return "done", nil }))
	}
	return apptest.Start(t, apptest.Options{Provider: model.URL, Config: "model: plain" + completionsConfig + config, Tools: tools}), model
}

func functionTools(names ...string) []object {
	var tools []object
	for _, name := range names {
		tools = append(tools, object{"type": "function", "function": object{"name": name, "description": "The client's."}})
	}
	return tools
}

// choicesOf returns the first choice of each chunk of a stream that ends well.
func choicesOf(t *testing.T, reply *apptest.Reply) []string {
	t.Helper()
	events := reply.Want(http.StatusOK).Events()
	if last := events[len(events)-1].Data; last != "[DONE]" {
		t.Fatalf("the stream ends with %s", last)
	}
	var choices []string
	for _, event := range events[:len(events)-1] {
		if !gjson.Valid(event.Data) {
			t.Fatalf("a chunk is not JSON: %s", event.Data)
		}
		choices = append(choices, gjson.Get(event.Data, "[choices.0.delta,choices.0.finish_reason,usage.total_tokens]").Raw)
	}
	return choices
}

func TestCompletionsOfferOnlyToolsThatAreSafeUnattended(t *testing.T) {
	for name, c := range map[string]struct {
		fields object
		want   []string
	}{
		"reads only":                  {nil, []string{"calculate"}},
		"writes that the model names": {object{"model": "clerk"}, []string{"calculate", "save"}},
		"the client's come last":      {object{"tools": functionTools("ask")}, []string{"calculate", "ask"}},
		"the client's shadow":         {object{"model": "clerk", "tools": functionTools("calculate")}, []string{"save", "calculate"}},
		"an empty list hides nothing": {object{"tools": []object{}}, []string{"calculate"}},
		"required means the client's": {object{"tools": functionTools("ask"), "tool_choice": "required"}, []string{"ask"}},
	} {
		t.Run(name, func(t *testing.T) {
			service, model := serveCompletions(t, "", providertest.Text("Hello."))
			service.Post(completionsPath, apptest.Question("Hello", c.fields)).Want(http.StatusOK)
			if got := model.Requests()[0].ToolNames; !slices.Equal(got, c.want) {
				t.Errorf("offered %v, want %v", got, c.want)
			}
		})
	}
}

func TestCompletionsDoNotRunAToolThatWasNotOffered(t *testing.T) {
	service, _ := serveCompletions(t, "",
		providertest.Calls(call("a", "save", "{}"), call("b", "touch", "{}"), call("c", "refund", "{}")), providertest.Text("I cannot."))
	service.Post(completionsPath, apptest.Question("Save it", nil)).Want(http.StatusOK).Has("choices.0.message.content", "I cannot.")
	if got := service.Metric(`toolchat_tool_executions_total{status="unknown_tool"`); got != 3 {
		t.Errorf("%v calls were refused, want 3", got)
	}
}

func TestCompletionsKeepTheSignatureOfAMixedReply(t *testing.T) {
	signed := providertest.Call{ID: "a", Name: "save", Arguments: "{}", Signature: "sealed"}
	service, _ := serveCompletions(t, "", providertest.Calls(signed, call("b", "ask", `{"id":9007199254740993}`)))

	service.Post(completionsPath, apptest.Question("Go", object{"model": "clerk", "tools": functionTools("ask")})).Want(http.StatusOK).
		Has("choices.0.finish_reason", "tool_calls", "choices.0.message", `{"role":"assistant","content":null,"tool_calls":[`+
			`{"id":"b","type":"function","function":{"name":"ask","arguments":"{\"id\":9007199254740993}"},`+
			`"extra_content":{"google":{"thought_signature":"sealed"}}}]}`)
	if got := service.Metric(`toolchat_tool_executions_total{status="ok"`); got != 0 {
		t.Errorf("%v of the server's calls ran", got)
	}
}

func TestCompletionChunksAreCutAsOpenAICutsThem(t *testing.T) {
	first := multiply
	first.Text = "Wait."
	second := providertest.Reply{
		Reasoning: "Hm.", Text: "Asking.", State: map[string]string{"reasoning_details": `[{"type":"reasoning.encrypted","data":"x"}]`},
		Calls: []providertest.Call{call("a", "ask", `{"n":1}`), call("b", "ask", `{}`)},
	}
	service, _ := serveCompletions(t, "", first, second)

	got := choicesOf(t, service.Post(completionsPath, apptest.Question("Go",
		object{"tools": functionTools("ask"), "stream": true, "stream_options": object{"include_usage": true}})))

	want := []string{
		`[{"role":"assistant","content":"Wait."},null]`,
		`[{"reasoning_content":"Hm."},null]`,
		`[{"content":"\n\n"},null]`,
		`[{"content":"Asking."},null]`,
		`[{"reasoning_details":[{"type":"reasoning.encrypted","data":"x"}]},null]`,
		`[{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"ask","arguments":""}}]},null]`,
		`[{"tool_calls":[{"index":0,"function":{"arguments":"{\"n\":1}"}}]},null]`,
		`[{"tool_calls":[{"index":1,"id":"b","type":"function","function":{"name":"ask","arguments":""}}]},null]`,
		`[{"tool_calls":[{"index":1,"function":{"arguments":"{}"}}]},null]`,
		`[{},"tool_calls"]`,
		`[30]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestCompletionsStreamOnlyTheMendedAnswer(t *testing.T) {
	service, _ := serveCompletions(t, "", providertest.Text("Sure, here: 1"), providertest.Text(`{"n": 1}`))
	got := choicesOf(t, service.Post(completionsPath, apptest.Question("Go", object{"stream": true, "response_format": object{"type": "json_object"}})))
	if want := []string{`[{"role":"assistant","content":"{\"n\": 1}"},null]`, `[{},"stop"]`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCompletionsSayHowTheRunEnded(t *testing.T) {
	for name, c := range map[string]struct {
		config          string
		replies         []providertest.Reply
		finish, message string
	}{
		"cut off":     {"", []providertest.Reply{{Text: "It", Finish: "length"}}, "length", `"content":"It"`},
		"filtered":    {"", []providertest.Reply{{Finish: "content_filter"}}, "content_filter", `"content":""`},
		"refused":     {"", []providertest.Reply{{Refusal: "No."}}, "stop", `"content":null,"refusal":"No."`},
		"token limit": {"limits: {max_run_tokens: 5}", []providertest.Reply{multiply}, "length", `"content":""`},
		"last step":   {"limits: {max_steps: 1}", []providertest.Reply{multiply, {Text: "56088"}}, "stop", `"content":"56088"`},
	} {
		t.Run(name, func(t *testing.T) {
			service, _ := serveCompletions(t, c.config, slices.Concat(c.replies, c.replies)...)
			service.Post(completionsPath, apptest.Question("Go", nil)).Want(http.StatusOK).
				Has("choices.0.finish_reason", c.finish, "choices.0.message", `{"role":"assistant",`+c.message+"}")
			chunks := choicesOf(t, service.Post(completionsPath, apptest.Question("Go", object{"stream": true})))
			if got := chunks[len(chunks)-1]; got != `[{},"`+c.finish+`"]` {
				t.Errorf("the stream ends with %s, want %s", got, c.finish)
			}
		})
	}
}

func TestCompletionsThatRunOutOfTimeAreErrors(t *testing.T) {
	service, _ := serveCompletions(t, "limits: {run_timeout: 300ms}", providertest.Hang())
	reply := service.Post(completionsPath, apptest.Question("Go", object{"stream": true})).
		Want(http.StatusGatewayTimeout).Has("error.type", "server_error", "error.code", "provider_timeout")
	if got := reply.Header.Get("X-Should-Retry"); got != "true" {
		t.Errorf("X-Should-Retry = %q, though nothing was written", got)
	}
}

func TestCompletionsPassOnSettingsAndTolerateDefaults(t *testing.T) {
	service, model := serveCompletions(t, "", multiply, providertest.Text("Hello."))
	service.Post(completionsPath, `{"messages":[{"role":"user","content":"Hello"}],"temperature":0,"seed":9007199254740993,"stop":"END",
		"max_completion_tokens":7,"frequency_penalty":0.5,"tool_choice":{"type":"function","function":{"name":"calculate"}},
		"n":1,"logprobs":false,"store":true,"metadata":{"a":"b"},"audio":null,"tools":null,"response_format":null,"stream":null}`).Want(http.StatusOK)

	const want = `[0,9007199254740993,["END"],7,0.5,"calculate"]`
	got := model.Requests()[0].Get("[temperature,seed,stop,max_tokens,frequency_penalty,tool_choice.function.name,n,logprobs,store,metadata,audio]")
	if got.Raw != want {
		t.Errorf("the provider got %s, want %s", got.Raw, want)
	}
}

func TestCompletionsRefuseInOpenAIsShape(t *testing.T) {
	service, _ := serveCompletions(t, "")
	for param, fields := range map[string]object{
		"n":                        {"n": 2},
		"functions":                {"functions": []object{{"name": "ask"}}},
		"web_search_options":       {"web_search_options": object{}},
		"max_completion_tokens":    {"max_completion_tokens": 0},
		"temperature":              {"temperature": "hot"},
		"tool_choice":              {"tool_choice": object{"type": "allowed_tools"}},
		"tools[0].type":            {"tools": []object{{"type": "web_search"}}},
		"tools[1].function.name":   {"tools": functionTools("ask", "ask")},
		"messages":                 {"messages": []object{}},
		"messages[0].tool_call_id": {"messages": []object{{"role": "tool", "tool_call_id": "a", "content": "1"}}},
	} {
		service.Post(completionsPath, apptest.Question("Go", fields)).Want(http.StatusBadRequest).
			Has("error.param", param, "error.type", "invalid_request_error", "error.code", "invalid_request")
	}
	service.Post(completionsPath, "{").Want(http.StatusBadRequest).Has("error.code", "invalid_json")
	service.Get(completionsPath).Want(http.StatusMethodNotAllowed).Has("error.code", "method_not_allowed")
}

func TestModelsAreThoseOfTheKey(t *testing.T) {
	service, _ := serveCompletions(t, "keys: {all: {key: one}, narrow: {key: two, models: [clerk], requests_per_minute: 2}}")
	service.Get("/v1/models").Want(http.StatusUnauthorized).Has("error.code", "invalid_api_key")
	service.As("one").Get("/v1/models").Want(http.StatusOK).Has("object", "list", "data.#.id", `["clerk","plain"]`)

	narrow := service.As("two")
	narrow.Get("/v1/models").Want(http.StatusOK).Has("data.#.id", `["clerk"]`)
	narrow.Post(completionsPath, apptest.Question("Go", object{"model": "plain"})).Want(http.StatusNotFound).Has("error.code", "model_not_found")
	narrow.Get("/v1/models").Want(http.StatusTooManyRequests).Has("error.type", "rate_limit_error", "error.code", "rate_limit_exceeded")
}
