package provider_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
	pt "toolchat/internal/provider/providertest"
)

// These tests run the whole service with its default settings.

const product = `{"expression":"6 * 7"}`

func calculate(id, arguments string) pt.Call {
	return pt.Call{ID: id, Name: "calculate", Arguments: arguments}
}

func chatWith(service *apptest.Service, streamed bool, messages string) *apptest.Reply {
	service.T.Helper()
	if streamed {
		return service.Chat(`{"stream":true,"messages":` + messages + `}`).Done()
	}
	return service.Chat(`{"messages":` + messages + `}`)
}

// postBack sends a run's transcript to the strict provider again, with a new question.
func postBack(service *apptest.Service, streamed bool, run *apptest.Reply) {
	service.T.Helper()
	transcript := run.Get("messages").Raw
	if err := pt.CheckTranscript([]byte(transcript)); err != nil {
		service.T.Error(err)
	}
	chatWith(service, streamed, strings.TrimSuffix(transcript, "]")+","+question+"]").Has("output", "Again.")
}

func TestTheServiceFinishesAfterEachKindOfFault(t *testing.T) {
	signed := calculate("a", product)
	signed.Signature = "c2ln"
	raw := func(events ...string) pt.Reply { return pt.Raw(strings.Join(events, "") + stop + done) }
	for name, c := range map[string]struct {
		replies  []pt.Reply
		statuses string
	}{
		"no ids":           {[]pt.Reply{pt.Calls(calculate("", product), calculate("", `{"expression":"1"}`))}, "ok ok"},
		"ids that recur":   {[]pt.Reply{pt.Calls(calculate("c:0", product), calculate("c:0", `{"expression":"1"}`)), pt.Calls(calculate("c:0", `{"expression":"2"}`))}, "ok ok ok"},
		"one index":        {[]pt.Reply{raw(piece(0, "a", "calculate", product), piece(0, "b", "calculate", `{"expression":"1"}`))}, "ok ok"},
		"object arguments": {[]pt.Reply{pt.Raw(whole(`"tool_calls":[{"id":1,"function":{"name":"calculate","arguments":` + product + `}}]`))}, "ok"},
		"encoded twice":    {[]pt.Reply{pt.Calls(calculate("a", quote(product)))}, "ok"},
		"concatenated":     {[]pt.Reply{pt.Calls(calculate("a", "{}"+product), calculate("b", product+`{"expression":"1"}`))}, "ok invalid_arguments"},
		"null arguments":   {[]pt.Reply{pt.Calls(calculate("a", "null"))}, "invalid_arguments"},
		"cut off":          {[]pt.Reply{{Finish: "length", Calls: []pt.Call{calculate("a", `{"expression":"6`)}}}, "invalid_arguments"},
		"stop with calls":  {[]pt.Reply{{Finish: "stop", Text: "Checking.", Calls: []pt.Call{calculate("a", product)}}}, "ok"},
		"control tokens":   {[]pt.Reply{pt.Calls(pt.Call{ID: "a", Name: "calculate<|channel|>x", Arguments: product})}, "ok"},
		"an illegal name":  {[]pt.Reply{pt.Calls(pt.Call{ID: "a", Name: "multi_tool_use.parallel", Arguments: "{}"}, pt.Call{ID: "b"})}, "unknown_tool unknown_tool"},
		"a signature":      {[]pt.Reply{pt.Calls(signed, calculate("b", `{"expression":"1"}`))}, "ok ok"},
		"every state": {[]pt.Reply{{Reasoning: "hm", Calls: []pt.Call{signed}, State: map[string]string{
			"reasoning": `""`, "reasoning_details": `[{"type":"reasoning.encrypted","data":"x"}]`, "thinking_blocks": `[{"type":"redacted_thinking"}]`,
		}}}, "ok"},
		"thinking parts":      {[]pt.Reply{raw(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`), piece(0, "a", "calculate", product))}, "ok"},
		"a failure mid-run":   {[]pt.Reply{pt.Calls(calculate("a", product)), soon(http.StatusTooManyRequests, ""), soon(http.StatusOK, errorOf("Oops."))}, "ok"},
		"a call that was cut": {[]pt.Reply{soon(http.StatusOK, piece(0, "a", "calculate", product))}, ""},
		"a bad sample":        {[]pt.Reply{pt.Fail(http.StatusBadRequest, `{"error":{"code":"tool_use_failed"}}`)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := slices.Concat(c.replies, []pt.Reply{pt.Text("42"), pt.Text("Again.")})
			service := apptest.Start(t, apptest.Options{Provider: pt.New(t, slices.Repeat(script, 2)...).URL})
			for _, streamed := range []bool{false, true} {
				run := chatWith(service, streamed, "["+question+"]").Has("status", "completed", "output", "42")
				var statuses []string
				for _, status := range run.Get("executions.#.status").Array() {
					statuses = append(statuses, status.Str)
				}
				equal(t, "executions", strings.Join(statuses, " "), c.statuses)
				postBack(service, streamed, run)
			}
		})
	}
}

func TestReasoningItemsSurviveTheTripThroughAClient(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		server := pt.New(t, pt.Reply{Reasoning: "hm", Calls: []pt.Call{calculate("a", quote(product))}}, pt.Reply{Reasoning: "so", Text: "42"}, pt.Text("Again."))
		service := apptest.Start(t, apptest.Options{
			Config: "providers: {p: {base_url: '" + server.URL + "', wire: responses}}\nmodels: {m: {provider: p}}",
		})
		run := chatWith(service, streamed, "["+question+"]").Has("output", "42")
		postBack(service, streamed, run)
		equal(t, "items", server.Requests()[2].Get("input.#.type").Raw, `["reasoning","function_call","function_call_output","reasoning","message"]`)

		other := apptest.Start(t, apptest.Options{Provider: pt.New(t, pt.Text("Again.")).URL})
		postBack(other, streamed, run)
	})
}

func TestAProvidersFailureLeavesATranscriptToGoOnFrom(t *testing.T) {
	server := pt.New(t, pt.Calls(calculate("a", product)), pt.Fail(http.StatusTooManyRequests, `{"error":{"code":"insufficient_quota"}}`), pt.Text("42"))
	service := apptest.Start(t, apptest.Options{Provider: server.URL})
	failed := chatWith(service, false, "["+question+"]").Want(http.StatusBadGateway).Has("code", "provider_quota", "retryable", "false")
	chatWith(service, false, failed.Get("run.messages").Raw).Has("output", "42", "executions", "[]")
}
