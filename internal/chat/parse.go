package chat

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// FieldError says what is wrong with one field of a message or transcript.
type FieldError struct {
	// Field is a path from the value that was checked: "[3].tool_call_id".
	Field  string
	Reason string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Reason }

func fieldErrorf(field, format string, args ...any) *FieldError {
	return &FieldError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// UnmarshalJSONFrom reads a message and keeps its bytes. A fault in the
// message is a *FieldError.
func (m *Message) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	// A message must fit on one line of an event stream.
	if bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 {
		if value, err = jsontext.AppendFormat(nil, value, jsontext.PreserveRawStrings(true)); err != nil {
			return err
		}
	}
	encoded := string(value)
	draft, irregular, fault := parse(encoded)
	if fault != nil {
		return fault
	}
	*m = draft.message(encoded)
	m.irregular = irregular
	return nil
}

// parser reads one message, which is valid JSON, into its regular form.
type parser struct {
	draft     Draft
	irregular bool
	fault     *FieldError
}

func parse(encoded string) (draft Draft, irregular bool, fault *FieldError) {
	if !strings.HasPrefix(encoded, "{") {
		return Draft{}, false, fieldErrorf("", `must be an object such as {"role":"user","content":"Hello"}`)
	}
	var p parser
	for key, value := range Members(encoded) {
		p.member(key, value)
	}
	if p.fault == nil {
		p.checkRole()
	}
	return p.draft, p.irregular, p.fault
}

func (p *parser) member(key, value string) {
	d := &p.draft
	if value == "null" && key != "content" {
		p.irregular = true
		return
	}
	switch key {
	case "role":
		d.Role = Role(p.text(".role", value))
	case "content":
		d.Content = value
		p.checkContent(value)
	case "name":
		d.Name = p.text(".name", value)
	case "tool_call_id":
		d.ToolCallID = p.text(".tool_call_id", value)
	case "refusal":
		d.Refusal = p.text(".refusal", value)
	case "tool_calls":
		for i, call := range p.objects(".tool_calls", value) {
			d.ToolCalls = append(d.ToolCalls, p.call(i, call))
		}
		p.irregular = p.irregular || len(d.ToolCalls) == 0
	case "reasoning_content":
		d.State.ReasoningContent = p.expect(".reasoning_content", value, '"', "a string")
	case "reasoning":
		d.State.Reasoning = p.expect(".reasoning", value, '"', "a string")
	case "provider_state":
		d.State.ProviderState = p.expect(".provider_state", value, '"', "a string")
	case "reasoning_details":
		d.State.ReasoningDetails = p.stateList(".reasoning_details", value)
	case "thinking_blocks":
		d.State.ThinkingBlocks = p.stateList(".thinking_blocks", value)
	default:
		p.irregular = true
	}
}

func (p *parser) checkContent(value string) {
	if value[0] == '"' || value == "null" {
		return
	}
	p.expect(".content", value, '[', "a string or an array of parts")
	for i, part := range p.objects(".content", value) {
		if kind := part.Get("type"); kind.Str == "" {
			p.fail(fmt.Sprintf(".content[%d].type", i), `is required, such as "text" or "image_url"`)
		} else if text := part.Get("text"); text.Type != gjson.String && (kind.Str == "text" || text.Type != gjson.Null) {
			p.fail(fmt.Sprintf(".content[%d].text", i), "must be a string")
		}
	}
}

func (p *parser) call(index int, value gjson.Result) ToolCall {
	var call ToolCall
	typed := false
	fail := func(field, reason string) { p.fail(fmt.Sprintf(".tool_calls[%d].%s", index, field), reason) }
	for key, member := range value.ForEach {
		switch {
		case key.Str == "id":
			call.ID = member.Str
		case key.Str == "function":
			call.Name, call.Arguments = p.function(member, fail)
		case member.Type == gjson.Null:
			p.irregular = true
		case key.Str == "type" && member.Str == "function":
			typed = true
		case key.Str == "type":
			fail("type", `must be "function"`)
		case key.Str == "extra_content" && member.IsObject():
			call.ExtraContent = member.Raw
		case key.Str == "extra_content":
			fail("extra_content", "must be an object")
		default:
			p.irregular = true
		}
	}
	switch {
	case call.ID == "":
		fail("id", "is required, as a string")
	case call.Name == "":
		fail("function.name", "is required, as a string")
	}
	name := LegalName(call.Name)
	arguments, _, _ := legalArguments(call.Arguments, false)
	p.irregular = p.irregular || !typed || name != call.Name || arguments != call.Arguments
	call.Name, call.Arguments = name, arguments
	return call
}

func (p *parser) function(value gjson.Result, fail func(field, reason string)) (name, arguments string) {
	for key, member := range value.ForEach {
		switch {
		case key.Str == "name":
			name = member.Str
		case key.Str != "arguments" || member.Type == gjson.Null:
			p.irregular = true
		case member.Type == gjson.String:
			arguments = member.Str
		default:
			fail("function.arguments", `must be JSON in a string, such as "{\"city\":\"Paris\"}"`)
		}
	}
	return name, arguments
}

// checkRole applies the rules that depend on who wrote the message.
func (p *parser) checkRole() {
	d := &p.draft
	noContent := d.Content == "" || d.Content == "null" || d.Content == "[]"
	switch d.Role {
	case RoleSystem, RoleDeveloper, RoleUser:
		if noContent {
			p.fail(".content", "is required")
		}
	case RoleAssistant:
		if noContent && len(d.ToolCalls) == 0 {
			d.Content, p.irregular = `""`, true
		}
	case RoleTool:
		if d.ToolCallID == "" {
			p.fail(".tool_call_id", "is required in a tool message")
		}
		if noContent || d.Content == `""` {
			d.Content, p.irregular = Quote(NoOutput), true
		}
		if d.Name != "" { // LangChain sends it; Gemini and others refuse it.
			d.Name, p.irregular = "", true
		}
	default:
		p.fail(".role", "must be system, developer, user, assistant or tool")
	}
	if d.Role != RoleTool && d.ToolCallID != "" {
		p.fail(".tool_call_id", "belongs in a tool message only")
	}
	if d.Role != RoleAssistant && len(d.ToolCalls) > 0 {
		p.fail(".tool_calls", "belongs in an assistant message only")
	}
}

// stateList drops an empty list, which generated clients send for an unset one.
func (p *parser) stateList(field, value string) string {
	if len(p.objects(field, value)) == 0 {
		p.irregular = true
		return ""
	}
	return value
}

func (p *parser) objects(field, value string) []gjson.Result {
	if p.expect(field, value, '[', "an array") == "" {
		return nil
	}
	items := gjson.Parse(value).Array()
	for i, item := range items {
		if !item.IsObject() {
			p.fail(fmt.Sprintf("%s[%d]", field, i), "must be an object")
			return nil
		}
	}
	return items
}

func (p *parser) text(field, value string) string {
	text := unquote(p.expect(field, value, '"', "a string"))
	p.irregular = p.irregular || text == ""
	return text
}

func (p *parser) expect(field, value string, first byte, wanted string) string {
	if value[0] != first {
		p.fail(field, "must be "+wanted)
		return ""
	}
	return value
}

func (p *parser) fail(field, reason string) {
	if p.fault == nil {
		p.fault = &FieldError{Field: field, Reason: reason}
	}
}
