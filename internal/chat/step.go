package chat

import "github.com/go-json-experiment/json/jsontext"

// Request is what the loop asks of a model in one step.
type Request struct {
	// Messages is a legal transcript. Within a run it only grows.
	Messages []Message
	// Tools is never nil, but may be empty.
	Tools      *ToolList
	ToolChoice ToolChoice
	Params     *Params
	// Stream, if not nil, asks for a streamed reply and receives its pieces.
	Stream Stream
}

// ToolChoice says whether the model must call a tool. The zero value leaves it free.
type ToolChoice struct {
	Mode ChoiceMode `json:"mode,omitempty"`
	// Name narrows ChoiceRequired to one tool.
	Name string `json:"name,omitempty"`
}

// ChoiceMode is the kind of a ToolChoice.
type ChoiceMode string

// The modes of a ToolChoice.
const (
	ChoiceAuto     ChoiceMode = ""
	ChoiceNone     ChoiceMode = "none"
	ChoiceRequired ChoiceMode = "required"
)

// Params are the client's settings for the model. Only those given are sent.
type Params struct {
	Temperature     *float64 `json:"temperature,omitzero"`
	TopP            *float64 `json:"top_p,omitzero"`
	MaxTokens       *int     `json:"max_tokens,omitzero"`
	Stop            []string `json:"stop,omitempty"`
	Seed            *int64   `json:"seed,omitzero"`
	ReasoningEffort string   `json:"reasoning_effort,omitzero"`
	// ResponseFormat has the shape that chat completions gives it.
	ResponseFormat    jsontext.Value `json:"response_format,omitzero"`
	ParallelToolCalls *bool          `json:"parallel_tool_calls,omitzero"`
	// Extra is an object of further chat completions members, such as
	// frequency_penalty, from a client of the OpenAI-compatible route.
	Extra jsontext.Value `json:"extra,omitzero"`
}

// Stream receives a reply while the model writes it. Its methods are called
// on the goroutine that asked.
type Stream interface {
	Text(delta string)
	Reasoning(delta string)
	// Call offers a call whose arguments are a complete JSON object so far. It is
	// a hint: the reply may yet fail or end with other arguments.
	Call(call ToolCall)
	// Flush is called when no more pieces are at hand, before waiting for more.
	Flush()
}

// Reply is a model's whole answer to a Request.
type Reply struct {
	// Message has the calls as the model wrote them, legal or not.
	Message Draft
	Finish  Finish
	Usage   Usage
	// Model is the model that answered, by the name that clients know.
	Model string
	// Warnings tell the client what was changed or looked wrong on the way.
	Warnings []string
}

// Finish says whether a reply was cut short. It says nothing about calls:
// providers get that wrong, so only the message counts.
type Finish string

// The ways in which a reply ends.
const (
	FinishNormal        Finish = ""
	FinishLength        Finish = "length"
	FinishContentFilter Finish = "content_filter"
)

// Usage counts tokens.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	CachedTokens     int `json:"cached_tokens"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.TotalTokens += other.TotalTokens
	u.CachedTokens += other.CachedTokens
}
