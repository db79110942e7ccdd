package provider_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

// sent returns the request that a provider with the given settings gets.
func sent(t *testing.T, config provider.Config, prepare func(*run), messages ...string) pt.Request {
	t.Helper()
	server := pt.New(t, pt.Calls(pt.Call{ID: "new", Name: "now", Arguments: "{}"}))
	config.BaseURL = server.URL
	r := start(t, config, messages...)
	if prepare != nil {
		prepare(r)
	}
	r.step()
	return server.Requests()[0]
}

func allParams(r *run) {
	r.Params = &chat.Params{
		Temperature: new(0.0), TopP: new(0.5), MaxTokens: new(100), Stop: []string{"\n"}, Seed: new(int64(1<<62 + 1)),
		ReasoningEffort: "low", ParallelToolCalls: new(false), Extra: []byte(`{"frequency_penalty":1,"user":"u","model":"other","top_p":1}`),
		ResponseFormat: []byte(`{"type":"json_schema","json_schema":{"name":"n","schema":{}}}`),
	}
}

func closing(request pt.Request) string {
	_, rest, _ := strings.Cut(string(request.Body), question+"]")
	return rest
}

func TestOnlyWhatWasAskedForIsSent(t *testing.T) {
	bare := sent(t, provider.Config{}, func(r *run) {
		r.Tools, r.ToolChoice.Mode, r.Params.ParallelToolCalls = &chat.ToolList{}, chat.ChoiceNone, new(true)
	})
	equal(t, "body", string(bare.Body), `{"model":"test-model","messages":[`+question+`]}`)

	full := sent(t, provider.Config{ExtraBody: []byte(`{"top_k":20,"temperature":1}`)}, allParams)
	equal(t, "parameters", closing(full), `,"parallel_tool_calls":false,"temperature":0,"top_p":0.5,"max_tokens":100,"seed":4611686018427387905,`+
		`"stop":["\n"],"reasoning_effort":"low","response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{}}},`+
		`"frequency_penalty":1,"user":"u","top_k":20}`)
}

func TestModelNamesThatGoOpenAIRefusesAreSent(t *testing.T) {
	for _, name := range []string{"gpt-5-chat-latest", "o1-my-local-model", "gpt-6-astra", "davinci"} {
		server := pt.New(t, pt.Text("ok"))
		r := startWith(t, modelOf(t, only(provider.Config{BaseURL: server.URL}), name))
		allParams(r)
		r.step()
		equal(t, "model", server.Requests()[0].Get("model").Str, name)
	}
}

func TestARequestExtendsTheOneBefore(t *testing.T) {
	spaced := `{ "content": "` + strings.Repeat(`caf\u00e9 `, 40_000) + `", "role": "user" }`
	server := pt.New(t, pt.Calls(pt.Call{ID: "a", Name: "now", Arguments: "{}"}), pt.Text("ok"))
	r := start(t, provider.Config{BaseURL: server.URL}, spaced)
	r.step()
	r.step()
	first, second := server.Requests()[0].Body, server.Requests()[1].Body
	equal(t, "the client's bytes are kept", bytes.Contains(first, []byte(spaced)), true)
	equal(t, "the prefix is the same", bytes.HasPrefix(second, bytes.TrimSuffix(first, []byte("]}"))), true)
}

func TestHistoryIsMadeRegularInTheOutgoingCopy(t *testing.T) {
	request := sent(t, provider.Config{}, nil, question,
		asks("calc:0", "b"), result("b", "second"), result("calc:0", ""),
		`{"role":"assistant","content":"x","refusal":null,"audio":null,"tool_calls":[],"provider_state":"foreign"}`, question,
		asks("calc:0"), result("calc:0", "third"))
	equal(t, "ids", request.Get("messages.#.tool_call_id").Raw, `["calc:0","b","calc:1"]`)
	equal(t, "results", request.Get(`messages.#(role=="tool")#.content`).Raw, `["(no output)","second","third"]`)
	equal(t, "answer", request.Get("messages.4").Raw, `{"role":"assistant","content":"x"}`)
}

func TestProfiles(t *testing.T) {
	long := "call_" + strings.Repeat("x", 36)
	history := []string{
		says("developer", "Be brief."), question,
		strings.Replace(asks(long, "functions.now:0"), `"content"`, `"reasoning":"hm","content"`, 1), result(long, "1"), result("functions.now:0", "2"),
		question,
	}
	for profile, patterns := range map[string][]string{
		"generic":  {`"max_tokens"`, `"reasoning":"hm"`, long, `functions\.now:0`, `"developer"`},
		"openai":   {`"max_completion_tokens"`, `!"reasoning"`, "!" + long, `!functions\.`},
		"gemini":   {`skip_thought_signature_validator"}}},{"id":"functions.now:0","type":"function","function":{"name":"now","arguments":"{}"}}]`, `!"reasoning"`},
		"deepseek": {`"reasoning_content":"hm"`, `!"reasoning"`, `!"developer"`},
		"kimi":     {`"reasoning_content":"hm"`, `functions\.now:0`},
		"mistral":  {`"max_tokens"`, `"random_seed"`, `!"reasoning"`, `("tool_call_id":"[a-zA-Z0-9]{9}".*){2}"role":"assistant".*"role":"user"`},
	} {
		body := sent(t, provider.Config{Profile: profile}, allParams, history...).Body
		for _, pattern := range patterns {
			pattern, absent := strings.CutPrefix(pattern, "!")
			if regexp.MustCompile(pattern).Match(body) == absent {
				t.Errorf("%s: %s should match: %t\n%s", profile, pattern, !absent, body)
			}
		}
	}
}

func TestToolChoice(t *testing.T) {
	named := chat.ToolChoice{Mode: chat.ChoiceRequired, Name: "now"}
	for _, c := range []struct {
		config      provider.Config
		choice      chat.ToolChoice
		want, tools string
	}{
		{provider.Config{}, chat.ToolChoice{}, "", "calc now"},
		{provider.Config{}, chat.ToolChoice{Mode: chat.ChoiceNone}, `"none"`, "calc now"},
		{provider.Config{}, named, `{"type":"function","function":{"name":"now"}}`, "calc now"},
		{provider.Config{Wire: "responses"}, named, `{"type":"function","name":"now"}`, "calc now"},
		{provider.Config{Profile: "llamacpp"}, named, `"required"`, "now"},
		{provider.Config{Profile: "ollama"}, chat.ToolChoice{Mode: chat.ChoiceNone}, "", ""},
	} {
		request := sent(t, c.config, func(r *run) { r.ToolChoice = c.choice })
		equal(t, "tool_choice", request.Get("tool_choice").Raw, c.want)
		equal(t, "tools", strings.Join(request.ToolNames, " "), c.tools)
	}
}

func TestSchemas(t *testing.T) {
	const rich = `{"$schema":"x","additionalProperties":false,"$defs":{"P":{"type":["object","null"],"properties":{"next":{"$ref":"#/$defs/P"}}}},` +
		`"properties":{"p":{"$ref":"#/$defs/P"},"on":{"enum":[true]},"k":{"oneOf":[{"const":"a"}]}}}`
	for _, c := range []struct{ profile, schema, want string }{
		{"", ``, `{"type":"object","properties":{}}`},
		{"", `{"$schema":"x","type":"object"}`, `{"type":"object","properties":{}}`},
		{
			"", `{"type":"object","properties":{"z":{"anyOf":[{"type":"array"}]},"$schema":{"default":{"type":"array"},"maximum":9223372036854775807}}}`,
			`{"type":"object","properties":{"z":{"anyOf":[{"type":"array","items":{}}]},"$schema":{"default":{"type":"array"},"maximum":9223372036854775807}}}`,
		},
		{
			"openai", `{"oneOf":[{"properties":{"a":{"oneOf":[true]}},"required":["a"]},{"$ref":"#/$defs/B"}],"$defs":{"B":{"properties":{"b":{}}}}}`,
			`{"properties":{"a":{"oneOf":[true]},"b":{}},"$defs":{"B":{"properties":{"b":{}}}},"type":"object"}`,
		},
		{
			"gemini", rich, `{"properties":{"p":{"type":"object","nullable":true,"properties":{"next":{"type":"object","properties":{}}}},` +
				`"on":{},"k":{"anyOf":[{"enum":["a"]}]}},"type":"object"}`,
		},
		{
			"gemini", `{"allOf":[{"properties":{"a":{}},"required":["a"]}],"properties":{"b":true},"required":["b","a"]}`,
			`{"properties":{"a":{},"b":{}},"required":["a","b"],"type":"object"}`,
		},
	} {
		request := sent(t, provider.Config{Profile: c.profile}, func(r *run) {
			r.Tools = &chat.ToolList{Specs: []chat.ToolSpec{{Name: "now", Parameters: []byte(c.schema)}}}
		})
		equal(t, "schema", request.Get("tools.0.function.parameters").Raw, c.want)
	}
}

func TestTooManyToolsAreRefusedNotDropped(t *testing.T) {
	r := start(t, provider.Config{BaseURL: pt.New(t).URL})
	r.Tools = &chat.ToolList{}
	for i := range chat.MaxTools + 1 {
		r.Tools.Specs = append(r.Tools.Specs, chat.ToolSpec{Name: fmt.Sprint("t", i)})
	}
	equal(t, "field", r.fail(problem.InvalidRequest).Field, "tools")
}
