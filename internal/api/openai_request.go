package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
)

// CompletionRequest is OpenAI's chat completions request.
type CompletionRequest struct {
	Model    string         `json:"model"`
	Messages []chat.Message `json:"messages"`
	Tools    []struct {
		Type     string        `json:"type"`
		Function chat.ToolSpec `json:"function"`
	} `json:"tools"`
	ToolChoice          jsontext.Value `json:"tool_choice"`
	ParallelToolCalls   *bool          `json:"parallel_tool_calls"`
	Stream              bool           `json:"stream"`
	StreamOptions       jsontext.Value `json:"stream_options"`
	Temperature         *float64       `json:"temperature"`
	TopP                *float64       `json:"top_p"`
	MaxTokens           *int           `json:"max_tokens"`
	MaxCompletionTokens *int           `json:"max_completion_tokens"`
	Stop                stopList       `json:"stop"`
	Seed                *int64         `json:"seed"`
	ReasoningEffort     string         `json:"reasoning_effort"`
	ResponseFormat      jsontext.Value `json:"response_format"`
	User                string         `json:"user"`

	Others map[string]jsontext.Value `json:",embed"`
}

// What happens to a request's other members. They are not all passed on, since
// some would let a client choose another model or the provider's own tools.
var (
	passedOn = set("frequency_penalty", "presence_penalty", "logit_bias", "verbosity", "prediction", "prompt_cache_key",
		"prompt_cache_retention", "safety_identifier", "service_tier", "top_k", "min_p", "repetition_penalty",
		"thinking", "enable_thinking", "reasoning", "chat_template_kwargs")
	// These concern OpenAI's own storage.
	ignored = set("store", "metadata")
	// SDKs send these values by default, and they ask for nothing.
	harmless = map[string]string{"n": "1", "logprobs": "false", "top_logprobs": "0", "modalities": `["text"]`}
	// Any other is refused, with advice where there is some.
	advice = map[string]string{
		"n": "must be 1; send a request for each choice", "modalities": `must be ["text"]`,
		"functions": "is not supported here; use tools", "function_call": "is not supported here; use tool_choice",
	}
)

func set(names ...string) map[string]bool {
	members := make(map[string]bool, len(names))
	for _, name := range names {
		members[name] = true
	}
	return members
}

// readCompletion decodes and checks a request for /v1/chat/completions.
func (x *exchange) readCompletion(body *CompletionRequest) (*plan.Request, error) {
	if err := x.decode(body); err != nil {
		return nil, err
	}
	request := x.newRequest(body.User)
	request.Model, request.Compatible = body.Model, true
	for i, tool := range body.Tools {
		if tool.Type != "function" {
			return nil, problem.Invalid(fmt.Sprintf("tools[%d].type", i), `must be "function"`)
		}
		request.ClientTools = append(request.ClientTools, tool.Function)
	}
	var choiceErr, extraErr error
	request.ToolChoice, choiceErr = completionChoiceOf(body.ToolChoice)
	request.Params = chat.Params{
		Temperature: body.Temperature, TopP: body.TopP, MaxTokens: cmp.Or(body.MaxCompletionTokens, body.MaxTokens), Stop: body.Stop, Seed: body.Seed,
		ReasoningEffort: body.ReasoningEffort, ResponseFormat: given(body.ResponseFormat), ParallelToolCalls: body.ParallelToolCalls,
	}
	request.Params.Extra, extraErr = extraOf(body.Others)
	if request.ToolChoice == (chat.ToolChoice{Mode: chat.ChoiceRequired}) && len(request.ClientTools) > 0 {
		request.Tools = []string{} // The client counts on a call of one of its own tools.
	}
	return request, cmp.Or(choiceErr, extraErr, checkNotEmpty(body.Messages), checkTranscript(body.Messages),
		checkPositive("max_completion_tokens", body.MaxCompletionTokens), checkRequest(request))
}

func completionChoiceOf(value jsontext.Value) (chat.ToolChoice, error) {
	choice := gjson.ParseBytes(value)
	if name := choice.Get("function.name").Str; choice.IsObject() && name != "" {
		return chat.ToolChoice{Mode: chat.ChoiceRequired, Name: name}, nil
	}
	if choice.Type != gjson.Null && choice.Type != gjson.String {
		return chat.ToolChoice{}, problem.Invalid("tool_choice", `must be auto, none, required or {"type":"function","function":{"name":"…"}}`)
	}
	return toolChoiceOf(choice.Str), nil
}

func extraOf(others map[string]jsontext.Value) (jsontext.Value, error) {
	for _, name := range slices.Sorted(maps.Keys(others)) {
		switch value := others[name]; {
		case given(value) == nil || ignored[name] || harmless[name] == registry.CanonicalArgs(value):
			delete(others, name)
		case !passedOn[name]:
			return nil, problem.Invalid(chat.Excerpt(name), "%s", cmp.Or(advice[name],
				"is not supported here; leave it out, or have the operator add it to the provider's extra_body"))
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	return json.Marshal(others, json.Deterministic(true))
}
