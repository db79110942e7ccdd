package provider_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

type rule func(pt.Request) bool

func has(pattern string) rule {
	return func(r pt.Request) bool { return regexp.MustCompile(pattern).Match(r.Body) }
}

func lacks(pattern string) rule { return func(r pt.Request) bool { return !has(pattern)(r) } }

func extraForbidden(loc string) string {
	return `{"object":"error","message":{"detail":[{"type":"extra_forbidden","loc":["body",` + loc +
		`],"msg":"Extra inputs are not permitted","input":"max_tokens: context length"}]}}`
}

func TestARefusalThatSaysWhatIsWrongIsMendedAndRemembered(t *testing.T) {
	long := "call_" + strings.Repeat("x", 40)
	history := []string{
		says("developer", "Be brief."), question,
		`{"role":"assistant","content":[{"type":"thinking","thinking":[]},{"type":"text","text":"Hello"}],"reasoning_content":"hm","reasoning":"hm","refusal":"No."}`,
		says("system", "Be kind."), question, asks(long), result(long, "1"), question,
	}
	for name, c := range map[string]struct {
		refuses  rule
		body     string
		requests int
		warning  string
	}{
		"max_tokens": {
			refuses: lacks(`"max_completion_tokens":9`), body: `{"error":{"param":"max_tokens","code":"unsupported_parameter","message":"Use the other field."}}`,
		},
		"tools with reasoning": {
			refuses: lacks(`"reasoning_effort":"none"`), body: `{"error":{"param":"reasoning_effort","code":null,"message":"Not here."}}`, warning: `"none"`,
		},
		"stream_options":   {refuses: has(`stream_options`), body: `[{"error":{"code":400,"message":"Unknown name \"stream_options\": Cannot find field."}}]`},
		"seed":             {refuses: lacks(`"random_seed":1`), body: extraForbidden(`"seed"`)},
		"reasoning barred": {refuses: has(`reasoning_content`), body: extraForbidden(`"messages",2,"assistant","reasoning_content"`)},
		"refusal":          {refuses: has(`"refusal"`), body: extraForbidden(`"messages",2,"assistant","refusal"`)},
		"the other name":   {refuses: has(`"reasoning"`), body: errorOf("'messages.2': property 'reasoning' is unsupported")},
		"no member named":  {refuses: has(`"reasoning`), body: `{"object":"error","message":{"detail":[{"type":"extra_forbidden"}]}}`},
		"reasoning needed": {
			refuses: lacks(`"reasoning_content":"","tool_calls"`), body: errorOf("The `reasoning_content` in the thinking mode must be passed back to the API."),
		},
		"and not empty": {
			refuses: lacks(`"reasoning_content":" "`), requests: 3, body: errorOf("thinking is enabled but reasoning_content is missing in assistant tool call message"),
		},
		"signature": {refuses: lacks(`skip_thought_signature_validator`), body: errorOf("Function call is missing a thought_signature in functionCall parts.")},
		"long id":   {refuses: has(long), body: errorOf("Invalid 'messages[5].tool_calls[0].id': string too long. Expected a string with maximum length 40.")},
		"nine":      {refuses: lacks(`"id":"\w{9}"`), body: errorOf("Tool call id was x but must be a-z, A-Z, 0-9, with a length of 9.")},
		"user after tool": {
			refuses: func(r pt.Request) bool { return r.Messages[len(r.Messages)-2].Role == "tool" }, body: `{"message":"Unexpected role 'user' after role 'tool'"}`,
		},
		"developer":                  {refuses: has(`developer`), body: errorOf("messages[0].role: unknown variant `developer`")},
		"second system":              {refuses: has(`"user".*"system"`), body: errorOf("System message must be at the beginning."), warning: "as the user's"},
		"null content":               {refuses: has(`"content":null`), body: errorOf("Invalid value for 'content': expected a string, got null.")},
		"foreign parts":              {refuses: has(`"thinking"`), body: errorOf("Invalid value: 'thinking'. Supported values are: 'text' and 'refusal'.")},
		"schema":                     {refuses: has(`additionalProperties`), body: errorOf(`Unknown name "additionalProperties" at 'tools[0].function_declarations[0].parameters'`)},
		"max_tokens, in other words": {refuses: has(`"max_tokens"`), body: errorOf("max_tokens is deprecated")},
		"effort, in other words": {
			refuses: lacks(`"reasoning_effort":"none"`), body: errorOf("Tools are not supported with reasoning here."), warning: `"none"`,
		},
		"an id, by its place": {refuses: has(long), body: `{"error":{"param":"messages[5].tool_calls[0].id","message":"No."}}`},
		"Bedrock's id":        {refuses: has(long), body: errorOf("Value at 'messages.2.member.toolUse.toolUseId' failed to satisfy constraint")},
		"alternating roles":   {refuses: lacks(`I have the results`), body: errorOf("Conversation roles must alternate user/assistant/user/assistant/...")},
		"nil content":         {refuses: has(`"content":null`), body: errorOf("invalid message content type: <nil>")},
		"a part's type":       {refuses: has(`"thinking"`), body: errorOf("Invalid content part type: thinking")},
		"named choice":        {refuses: has(`"tool_choice":\{`), body: errorOf("Invalid tool_choice type: 'object'. Supported string values: none, auto, required")},
	} {
		t.Run(name, func(t *testing.T) {
			server := pt.NewFunc(t, func(r pt.Request) pt.Reply {
				if c.refuses(r) {
					return pt.Fail(http.StatusBadRequest, c.body)
				}
				return pt.Calls(pt.Call{ID: "a", Name: "now", Arguments: "{}"})
			})
			model := modelOf(t, only(provider.Config{BaseURL: server.URL}), pt.Model)
			for later := range 2 {
				r := startWith(t, model, history...)
				r.stream()
				r.Params, r.ToolChoice = &chat.Params{MaxTokens: new(9), Seed: new(int64(1))}, chat.ToolChoice{Mode: chat.ChoiceRequired, Name: "now"}
				r.Tools = &chat.ToolList{Specs: []chat.ToolSpec{{Name: "now", Parameters: []byte(`{"additionalProperties":false}`)}}}
				got := warnings(r.step())
				contains(t, "warnings", got, c.warning)
				equal(t, "warned", got != "", c.warning != "")
				equal(t, "requests", len(server.Requests()), max(c.requests, 2)+later)
			}
		})
	}
}

func TestCallsInTheHistoryGetAToolWhereTheyNeedOne(t *testing.T) {
	server := pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("The toolConfig field must be defined when using toolUse blocks.")), pt.Text("ok"))
	r := start(t, provider.Config{BaseURL: server.URL}, question, asks("a"), result("a", "1"))
	r.Tools = &chat.ToolList{}
	r.step()
	equal(t, "retry", server.Requests()[1].Get("[tools.#,tool_choice]").Raw, `[1,"none"]`)
}

func TestASchemaRefusedForNoStatedReasonIsMadePlainForThatRun(t *testing.T) {
	server := pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("Invalid schema for function 'now'.")), pt.Text("ok"), pt.Text("ok"))
	model := modelOf(t, only(provider.Config{BaseURL: server.URL}), pt.Model)
	for range 2 {
		r := startWith(t, model)
		r.Tools = &chat.ToolList{Specs: []chat.ToolSpec{{Name: "now", Parameters: []byte(`{"additionalProperties":false}`)}}}
		r.step()
	}
	for i, want := range []bool{true, false, true} {
		equal(t, "the whole schema is sent", has("additionalProperties")(server.Requests()[i]), want)
	}
}

func TestTheClientsOwnParametersAreNeverGivenUp(t *testing.T) {
	for field, c := range map[string]struct {
		params chat.Params
		body   string
	}{
		"temperature":      {chat.Params{Temperature: new(0.0)}, `{"error":{"param":"temperature","code":"unsupported_value","message":"Only 1."}}`},
		"reasoning_effort": {chat.Params{ReasoningEffort: "high"}, `{"error":{"param":"reasoning_effort","message":"For tools, use /v1/responses."}}`},
		"max_tokens":       {chat.Params{MaxTokens: new(1 << 30)}, `{"error":{"param":"max_tokens","message":"max_tokens is too large."}}`},
	} {
		r := start(t, provider.Config{BaseURL: pt.New(t, pt.Fail(http.StatusBadRequest, c.body)).URL})
		r.Params = &c.params
		equal(t, "field", r.fail(problem.ProviderRejected).Field, field)
	}
}

func TestARemedyThatFailsTeachesNothing(t *testing.T) {
	server := pt.New(t,
		pt.Fail(http.StatusBadRequest, `{"error":{"param":"reasoning_effort","message":"For tools, use /v1/responses."}}`),
		pt.Fail(http.StatusBadRequest, `{"error":{"param":"reasoning_effort","message":"'none' is not supported."}}`), pt.Text("ok"))
	r := start(t, provider.Config{BaseURL: server.URL})
	contains(t, "detail", r.fail(problem.ProviderRejected).Detail, "wire: responses")
	startWith(t, r.model).step()
	equal(t, "effort", server.Requests()[2].Get("reasoning_effort").Raw, "")
}

func TestOneConversationsStaleStateDoesNotCostOthersTheirs(t *testing.T) {
	server := pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("Invalid `signature` in `thinking` block")), pt.Text("ok"), pt.Text("ok"))
	history := []string{question, `{"role":"assistant","content":"x","thinking_blocks":[{"type":"thinking","signature":"s"}]}`, question}
	r := start(t, provider.Config{BaseURL: server.URL}, history...)
	contains(t, "warnings", warnings(r.step()), "reasoning")
	startWith(t, r.model, history...).step()
	equal(t, "state in the retry", has("thinking_blocks")(server.Requests()[1]), false)
	equal(t, "state in the next run", has("thinking_blocks")(server.Requests()[2]), true)
}

func TestWhatWasLearnedGivesWayToALaterRefusal(t *testing.T) {
	server := pt.New(t,
		pt.Fail(http.StatusBadRequest, errorOf("thinking_blocks is unsupported")), pt.Text("ok"),
		pt.Fail(http.StatusBadRequest, errorOf("Expected `thinking` or `redacted_thinking`, but found `text`.")), pt.Text("ok"))
	history := []string{question, `{"role":"assistant","content":"x","thinking_blocks":[{"type":"thinking","signature":"s"}]}`, question}
	r := start(t, provider.Config{BaseURL: server.URL}, history...)
	r.step()
	startWith(t, r.model, history...).step()
	for i, want := range []bool{true, false, false, true} {
		equal(t, "state is sent", has("thinking_blocks")(server.Requests()[i]), want)
	}
}

func TestAnIgnoredChoiceIsPutAnotherWay(t *testing.T) {
	call := pt.Calls(pt.Call{ID: "a", Name: "now", Arguments: "{}"})
	t.Run("named", func(t *testing.T) {
		server := pt.New(t, pt.Text("No."), call, pt.Calls(pt.Call{ID: "b", Name: "calc", Arguments: "{}"}))
		r := start(t, provider.Config{BaseURL: server.URL})
		r.ToolChoice = chat.ToolChoice{Mode: chat.ChoiceRequired, Name: "now"}
		equal(t, "tokens of both requests", r.step().Usage.TotalTokens, 30)
		equal(t, "tool_choice", server.Requests()[1].Get("tool_choice").Str, "required")
		contains(t, "warnings", warnings(r.step()), "ignored tool_choice")
	})
	t.Run("refused", func(t *testing.T) {
		server := pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("Thinking may not be enabled when tool_choice forces tool use.")), call)
		r := start(t, provider.Config{BaseURL: server.URL})
		r.ToolChoice.Mode = chat.ChoiceRequired
		contains(t, "warnings", warnings(r.step()), "left free")
		equal(t, "tool_choice", server.Requests()[1].Get("tool_choice").Raw, "")
	})
	t.Run("none", func(t *testing.T) {
		ollama := `{"system_fingerprint":"fp_ollama",` + whole(`"tool_calls":[{"id":"a","function":{"name":"now"}}]`)[1:]
		server := pt.New(t, pt.Raw(ollama), pt.Text("ok"))
		r := start(t, provider.Config{BaseURL: server.URL})
		r.ToolChoice.Mode = chat.ChoiceNone
		equal(t, "answer", r.step().Message.Text(), "ok")
		equal(t, "tools", len(server.Requests()[1].ToolNames), 0)
	})
}
