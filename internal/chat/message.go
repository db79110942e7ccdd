// Package chat holds the messages of a conversation, the rules of a legal
// transcript, and what is said to and by a model in one step.
package chat

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Role says who wrote a message.
type Role string

// The roles of OpenAI's chat format.
const (
	RoleSystem    Role = "system"
	RoleDeveloper Role = "developer"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// NoOutput stands in for an empty tool result, which strict providers refuse.
const NoOutput = "(no output)"

// Message is one message in OpenAI's chat format. It is encoded once and keeps
// that JSON beside the few fields that the loop reads, so it must not be
// changed: take a Draft to make a different one.
type Message struct {
	Role       Role
	ToolCallID string
	ToolCalls  []ToolCall

	encoded   string
	stateful  bool
	irregular bool
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string
	Name string
	// Arguments is JSON text. In a Message it is always an object.
	Arguments string
	// ExtraContent is the provider's own JSON about this call, or "".
	ExtraContent string
}

// NewMessage returns a message of plain text.
func NewMessage(role Role, text string) Message {
	return Draft{Role: role, Content: Quote(text)}.Encode()
}

// NewToolMessage returns the result of the call with the given id.
func NewToolMessage(callID, text string) Message {
	if strings.TrimSpace(text) == "" {
		text = NoOutput
	}
	return Draft{Role: RoleTool, ToolCallID: callID, Content: Quote(text)}.Encode()
}

// JSON returns the message as it was received or made, on one line.
func (m Message) JSON() string { return m.encoded }

// Content returns the content's JSON, or "" if there is none.
func (m Message) Content() string {
	for name, value := range Members(m.encoded) {
		if name == "content" {
			return value
		}
	}
	return ""
}

// Text returns the content's text, with the text parts joined if it has parts.
func (m Message) Text() string { return textOf(gjson.Parse(m.Content())) }

// Stateful reports whether the message or one of its calls has provider state.
func (m Message) Stateful() bool { return m.stateful }

// Irregular reports whether a strict provider could refuse JSON(), say for an
// unknown or null member. Draft().Encode() gives the regular form.
func (m Message) Irregular() bool { return m.irregular }

// MarshalJSONTo writes the message unchanged.
func (m Message) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteValue(jsontext.Value(m.encoded))
}

// Quote returns text as a JSON string, with U+FFFD for bytes that are not UTF-8.
func Quote(text string) string {
	return string(AppendQuoted(make([]byte, 0, len(text)+len(text)/8+2), text))
}

// AppendQuoted appends Quote(text) to dst.
func AppendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The error only reports the replacement.
	return dst
}

func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.ForEach {
		if part.Get("type").Str == "text" {
			text.WriteString(part.Get("text").Str)
		}
	}
	return text.String()
}
