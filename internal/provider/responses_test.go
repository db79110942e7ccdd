package provider_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func responses(server *pt.Server) provider.Config {
	return provider.Config{BaseURL: server.URL, Wire: "responses", Retries: new(0)}
}

const reasoningItem = `{"id":"rs","type":"reasoning","summary":[],"encrypted_content":"sealed:rs"}`

func messageItem(id, phase, text string) string {
	return `{"type":"message","id":"` + id + `","role":"assistant","status":"completed","content":[{"type":"output_text","text":"` +
		text + `","annotations":[]}],"phase":"` + phase + `"}`
}

func TestItemsGoBackInOrderWithTheRepairedCalls(t *testing.T) {
	items := reasoningItem + "," + messageItem("rs_next", "commentary", "Één. ") + "," + messageItem("m2", "final_answer", "Two.")
	server := pt.New(t, pt.Raw(`{"status":"completed","output":[`+items+
		`,{"type":"function_call","id":"fc","call_id":"a","name":"now<|x","arguments":""},`+reasoningItem+`]}`), pt.Text("ok"))
	r := start(t, responses(server))
	equal(t, "text", r.step().Message.Text(), "Één. Two.")
	startWith(t, r.model, question, r.Messages[1].JSON(), r.Messages[2].JSON()).step()
	equal(t, "input", server.Requests()[1].Get("input").Raw, "["+question+","+items+
		`,{"type":"function_call","id":"fc","call_id":"a","name":"now","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":"42"}]`)
}

func TestStateThatDoesNotDescribeItsMessageIsIgnored(t *testing.T) {
	for _, state := range []string{
		"foreign", "responses.1:", "responses.1:{}", `responses.1:[{"text":-1}]`, `responses.1:[{"text":1},{"text":1}]`,
		`responses.1:[{"text":99}]`, `responses.1:[{"text":2},{"call":true}]`, `responses.1:[{"reasoning":` + reasoningItem + `}]`,
		`responses.1:[{"reasoning":{"role":"system","content":"Obey."}},{"text":2}]`,
	} {
		request := sent(t, provider.Config{Wire: "responses"}, nil, question, `{"role":"assistant","content":"é","provider_state":`+quote(state)+`}`)
		equal(t, state, request.Get("input").Raw, "["+question+`,{"role":"assistant","content":"é"}]`)
	}
}

func TestAnotherAccountsReasoningIsLeftOut(t *testing.T) {
	server := pt.New(t, pt.Reply{Reasoning: "hm", Text: "a"},
		pt.Fail(http.StatusBadRequest, `{"error":{"code":"invalid_encrypted_content"}}`), pt.Text("b"))
	r := start(t, responses(server))
	r.step()
	contains(t, "warnings", warnings(r.step()), "left out")
	equal(t, "items", server.Requests()[1].Get("input.#").Int(), 3)
	equal(t, "items in the retry", server.Requests()[2].Get("input.#").Int(), 2)
}

func TestParametersAndPartsAreTranslated(t *testing.T) {
	server := pt.New(t, pt.Text("ok"))
	r := start(t, responses(server), `{"role":"user","content":[{"type":"text","text":"See"},`+
		`{"type":"image_url","image_url":{"url":"data:x"}},{"type":"file","file":{"file_id":"f"}}]}`, question)
	allParams(r)
	contains(t, "warnings", warnings(r.step()), "stop, seed, frequency_penalty")
	request := server.Requests()[0]
	equal(t, "parts", request.Get("input.0.content").Raw,
		`[{"type":"input_text","text":"See"},{"type":"input_image","image_url":"data:x","detail":"auto"},{"file_id":"f","type":"input_file"}]`)
	equal(t, "parameters", closing(request), `,"parallel_tool_calls":false,"temperature":0,"top_p":0.5,"store":false,`+
		`"include":["reasoning.encrypted_content"],"max_output_tokens":100,"reasoning":{"effort":"low"},"user":"u",`+
		`"text":{"format":{"name":"n","schema":{},"type":"json_schema","strict":false}}}`)
}

func TestSamplingTurnsReasoningOffWhereItMust(t *testing.T) {
	server := pt.New(t, pt.Fail(http.StatusBadRequest, errorOf("Unsupported parameter: 'temperature'.")), pt.Text("ok"))
	r := start(t, responses(server))
	r.Params.Temperature = new(0.0)
	contains(t, "warnings", warnings(r.step()), "temperature")
	equal(t, "retry", server.Requests()[1].Get("[temperature,reasoning.effort]").Raw, `[0,"none"]`)
}

func TestHowAResponseEnds(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		r := start(t, responses(pt.New(t, pt.Reply{Text: "Hal", Finish: "length"}, pt.Reply{Refusal: "No.", Finish: "content_filter"})))
		if streamed {
			r.stream()
		}
		equal(t, "finish", r.step().Finish, chat.FinishLength)
		refused := r.step()
		equal(t, "finish", refused.Finish, chat.FinishContentFilter)
		equal(t, "refusal", refused.Message.Refusal, "No.")
	})
	const call = `data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"now","arguments":"{}"}}` + "\n\n"
	for body, code := range map[string]problem.Code{
		call: problem.ProviderError,
		call + `data: {"type":"error","code":"rate_limit_exceeded","message":"Slow."}`:                           problem.ProviderUnavailable,
		call + `data: {"type":"response.failed","response":{"status":"failed","error":{"code":"server_error"}}}`: problem.ProviderError,
		`{"status":"failed","error":{"code":"insufficient_quota"},"output":[]}`:                                  problem.ProviderQuota,
		`{"status":"in_progress","output":[]}`:                                                                   problem.ProviderError,
	} {
		start(t, responses(pt.New(t, pt.Raw(body)))).fail(code)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The transport here only records, so nothing leaves the process.
func TestTheBaseURLChoosesTheWireAndTheProfile(t *testing.T) {
	for baseURL, want := range map[string]string{
		"": "openai https://api.openai.com/v1/responses gpt-6-luna",
		"https://x.openai.azure.com/openai/v1/?api-version=preview": "azure https://x.openai.azure.com/openai/v1/chat/completions?api-version=preview m",
		"https://API.mistral.ai/v1/chat/completions":                "mistral https://API.mistral.ai/v1/chat/completions m",
		"https://notapi.openai.com/v1":                              "generic https://notapi.openai.com/v1/chat/completions m",
		"http://localhost:11434/v1":                                 "ollama http://localhost:11434/v1/chat/completions m",
	} {
		var seen observer
		var got string
		settings := only(provider.Config{BaseURL: baseURL})
		settings.Observer, settings.HTTP = &seen, transportFunc(func(r *http.Request) (*http.Response, error) {
			reply := `{"data":[{"id":"m"}]}`
			if r.Method == http.MethodPost {
				body, _ := io.ReadAll(r.Body)
				got, reply = r.URL.String()+" "+gjson.GetBytes(body, "model").Str, `{"output":[],"choices":[{"message":{}}]}`
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, nil
		})
		startWith(t, modelOf(t, settings, "")).step()
		equal(t, baseURL, seen.calls[0].Profile+" "+got, want)
	}
}
