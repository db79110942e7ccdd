package chat

import "github.com/tidwall/gjson"

// Draft is a message taken apart, so that it can be assembled or changed.
type Draft struct {
	Role Role
	// Content is JSON: a string, an array of parts or null. "" leaves it out.
	Content    string
	Name       string
	ToolCallID string
	Refusal    string
	ToolCalls  []ToolCall
	State      State
}

// State is what providers attach to an assistant message and demand back.
// Each field is the member's JSON, or "" if the member is absent.
type State struct {
	ReasoningContent string
	Reasoning        string
	ReasoningDetails string
	ThinkingBlocks   string
	ProviderState    string
}

// Draft returns the regular form of the message: no unknown or null members,
// legal calls, and content wherever providers require it.
func (m Message) Draft() Draft {
	draft, _, _ := parse(m.encoded) // A Message has passed parse before.
	return draft
}

// Text returns the content's text, with the text parts joined if it has parts.
func (d Draft) Text() string { return textOf(gjson.Parse(d.Content)) }

// ReasoningText returns the model's readable reasoning, if it gave any.
func (s State) ReasoningText() string {
	if text := gjson.Parse(s.ReasoningContent).Str; text != "" {
		return text
	}
	return gjson.Parse(s.Reasoning).Str
}

// Encode returns the draft as a message. Its JSON fields must be valid and
// hold no line breaks.
func (d Draft) Encode() Message {
	var scratch [512]byte
	out := append(scratch[:0], `{"role":"`...)
	out = append(append(out, d.Role...), '"')
	out = appendText(out, `,"name":`, d.Name)
	out = appendText(out, `,"tool_call_id":`, d.ToolCallID)
	out = appendJSON(out, `,"content":`, d.Content)
	out = appendText(out, `,"refusal":`, d.Refusal)
	out = appendJSON(out, `,"reasoning_content":`, d.State.ReasoningContent)
	out = appendJSON(out, `,"reasoning":`, d.State.Reasoning)
	out = appendJSON(out, `,"reasoning_details":`, d.State.ReasoningDetails)
	out = appendJSON(out, `,"thinking_blocks":`, d.State.ThinkingBlocks)
	out = appendJSON(out, `,"provider_state":`, d.State.ProviderState)
	opening := `,"tool_calls":[`
	for _, call := range d.ToolCalls {
		out = call.AppendJSON(append(out, opening...))
		opening = ","
	}
	if len(d.ToolCalls) > 0 {
		out = append(out, ']')
	}
	return d.message(string(append(out, '}')))
}

func (d Draft) message(encoded string) Message {
	stateful := d.State != State{}
	for _, call := range d.ToolCalls {
		stateful = stateful || call.ExtraContent != ""
	}
	return Message{Role: d.Role, ToolCallID: d.ToolCallID, ToolCalls: d.ToolCalls, encoded: encoded, stateful: stateful}
}

// AppendJSON appends the call in OpenAI's format.
func (c ToolCall) AppendJSON(out []byte) []byte {
	out = AppendQuoted(append(out, `{"id":`...), c.ID)
	out = AppendQuoted(append(out, `,"type":"function","function":{"name":`...), c.Name)
	out = AppendQuoted(append(out, `,"arguments":`...), c.Arguments)
	out = appendJSON(append(out, '}'), `,"extra_content":`, c.ExtraContent)
	return append(out, '}')
}

func appendText(out []byte, key, text string) []byte {
	if text == "" {
		return out
	}
	return AppendQuoted(append(out, key...), text)
}

func appendJSON(out []byte, key, value string) []byte {
	if value == "" {
		return out
	}
	return append(append(out, key...), value...)
}
