package script

import (
	"fmt"
	"strings"
)

// completions is the chat completions protocol, with the members that OpenAI sends.
type completions struct{ *reply }

func (c completions) head(object string) string {
	return `{"id":"chatcmpl-` + c.name() + `","object":"` + object + `","created":1798761600,"model":"` + Model +
		`","service_tier":"default","system_fingerprint":"fp_560af6e559",`
}

func (c completions) usage() string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":`+
		`{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}`,
		c.promptTokens, c.completionTokens(), c.promptTokens+c.completionTokens())
}

func (c completions) finishReason() string {
	if len(c.calls()) > 0 {
		return `"tool_calls"`
	}
	return `"stop"`
}

func wholeCall(id string, call Call) string {
	return fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, id, call.Name, JSON(call.Arguments))
}

func (c completions) whole() string {
	var calls []string
	for i, call := range c.calls() {
		calls = append(calls, wholeCall(c.CallID(c.step, i), call))
	}
	content := `null,"tool_calls":[` + strings.Join(calls, ",") + `]`
	if len(calls) == 0 {
		content = JSON(c.Answer())
	}
	return c.head("chat.completion") + `"choices":[{"index":0,"message":{"role":"assistant","content":` + content +
		`,"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":` + c.finishReason() + `}],"usage":` + c.usage() + `}`
}

func (c completions) chunk(delta, finishReason string) string {
	return "data: " + c.head("chat.completion.chunk") + `"choices":[{"index":0,"delta":` + delta +
		`,"logprobs":null,"finish_reason":` + finishReason + `}],"usage":null}` + "\n\n"
}

func (c completions) opening() string {
	return c.chunk(`{"role":"assistant","content":"","refusal":null}`, "null")
}

func (c completions) token(text string) string { return c.chunk(`{"content":`+JSON(text)+`}`, "null") }

func (c completions) call(index int) string {
	call := c.calls()[index]
	var events strings.Builder
	events.WriteString(c.chunk(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%q,"arguments":""}}]}`,
		index, c.CallID(c.step, index), call.Name), "null"))
	for _, piece := range fragments(call.Arguments) {
		events.WriteString(c.chunk(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, index, JSON(piece)), "null"))
	}
	return events.String()
}

func (c completions) closing() string {
	return c.chunk("{}", c.finishReason()) +
		"data: " + c.head("chat.completion.chunk") + `"choices":[],"usage":` + c.usage() + "}\n\ndata: [DONE]\n\n"
}
