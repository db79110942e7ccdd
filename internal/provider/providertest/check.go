package providertest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const maxTools = 128

var (
	legalName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

	membersByRole = map[string][]string{
		"system":    {"role", "content", "name"},
		"developer": {"role", "content", "name"},
		"user":      {"role", "content", "name"},
		"tool":      {"role", "content", "tool_call_id"},
		"assistant": {
			"role", "content", "name", "refusal", "tool_calls",
			"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks",
		},
	}
)

// CheckTranscript returns what a strict provider would hold against a JSON array
// of messages. Unlike a Server, it allows the service's own provider_state.
func CheckTranscript(messagesJSON []byte) error {
	if !jsontext.Value(messagesJSON).IsValid() {
		return errors.New("the messages are not valid JSON")
	}
	messages, err := readMessages(gjson.ParseBytes(messagesJSON), true)
	if err != nil {
		return err
	}
	return checkPairing(messages)
}

// checkBody checks what both wires share. They differ in the path, within a
// tool or a tool choice, at which the function is described.
func checkBody(r *Request, function string) error {
	if !jsontext.Value(r.Body).IsValid() {
		return errors.New("the body is not valid JSON")
	}
	if r.Get("model").Str == "" {
		return errors.New("model is required")
	}
	tools := r.Get("tools")
	if count := len(tools.Array()); tools.Exists() && (count == 0 || count > maxTools) {
		return fmt.Errorf("tools must hold 1 to %d tools, not %d", maxTools, count)
	}
	if !tools.Exists() && (r.Get("tool_choice").Exists() || r.Get("parallel_tool_calls").Exists()) {
		return errors.New("tool_choice and parallel_tool_calls need tools")
	}
	for i, tool := range tools.Array() {
		name, schema := tool.Get(function+"name").Str, tool.Get(function+"parameters")
		if tool.Get("type").Str != "function" || !legalName.MatchString(name) || slices.Contains(r.ToolNames, name) {
			return fmt.Errorf("tools[%d]: %q is not a function with a legal name of its own", i, name)
		}
		if schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() {
			return fmt.Errorf("tools[%d]: parameters must have the type object, and properties", i)
		}
		r.ToolNames = append(r.ToolNames, name)
	}
	if choice := r.Get("tool_choice"); choice.IsObject() && !slices.Contains(r.ToolNames, choice.Get(function+"name").Str) {
		return errors.New("tool_choice names no tool")
	}
	return nil
}

func readMessages(list gjson.Result, ownState bool) ([]Message, error) {
	var messages []Message
	for i, value := range list.Array() {
		message, err := readMessage(value, ownState)
		if err != nil {
			return messages, fmt.Errorf("messages[%d]: %w", i, err)
		}
		messages = append(messages, message)
	}
	if !list.IsArray() || len(messages) == 0 {
		return nil, errors.New("messages must be an array that is not empty")
	}
	return messages, nil
}

func readMessage(value gjson.Result, ownState bool) (Message, error) {
	content, calls := value.Get("content"), value.Get("tool_calls")
	message := Message{Role: value.Get("role").Str, Content: textOf(content), ToolCallID: value.Get("tool_call_id").Str}
	allowed := membersByRole[message.Role]
	switch {
	case allowed == nil:
		return message, fmt.Errorf("unknown role %q", message.Role)
	case calls.Exists() && len(calls.Array()) == 0:
		return message, errors.New("tool_calls is empty")
	case content.Type != gjson.String && !content.IsArray() && (!calls.Exists() || content.Type != gjson.Null):
		return message, errors.New("content is required")
	case message.Role == "tool" && content.Raw == `""`:
		return message, errors.New("a tool's content is empty")
	case ownState && message.Role == "assistant":
		allowed = append(slices.Clip(allowed), "provider_state")
	}
	err := checkMembers(value, allowed...)
	for _, call := range calls.Array() {
		err = errors.Join(err, checkMembers(call, "id", "type", "function", "extra_content"),
			checkMembers(call.Get("function"), "name", "arguments"))
		if call.Get("type").Str != "function" {
			return message, errors.New(`a call's type must be "function"`)
		}
		message.ToolCalls = append(message.ToolCalls, Call{
			ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").Str,
			Signature: call.Get("extra_content.google.thought_signature").Str,
		})
	}
	return message, err
}

func checkMembers(value gjson.Result, allowed ...string) error {
	for name, member := range value.ForEach {
		if !slices.Contains(allowed, name.Str) || member.Type == gjson.Null && name.Str != "content" {
			return fmt.Errorf("the member %q is unknown or null", name.Str)
		}
	}
	return nil
}

func textOf(content gjson.Result) string {
	text := content.Str
	if content.IsArray() {
		for _, part := range content.Array() {
			text += part.Get("text").Str
		}
	}
	return text
}

// checkPairing checks that calls are legal and are each answered once, at once.
func checkPairing(messages []Message) error {
	used, open := map[string]bool{}, map[string]bool{}
	for i, message := range messages {
		if message.Role == "tool" {
			if !open[message.ToolCallID] {
				return fmt.Errorf("messages[%d]: %q answers no open call", i, message.ToolCallID)
			}
			delete(open, message.ToolCallID)
			continue
		}
		if len(open) > 0 {
			return fmt.Errorf("messages[%d]: %d calls before it have no result", i, len(open))
		}
		for _, call := range message.ToolCalls {
			switch arguments := jsontext.Value(call.Arguments); {
			case call.ID == "" || used[call.ID]:
				return fmt.Errorf("messages[%d]: the id %q is empty or used twice", i, call.ID)
			case !legalName.MatchString(call.Name):
				return fmt.Errorf("messages[%d]: the name %q is illegal", i, call.Name)
			case arguments.Kind() != '{' || !arguments.IsValid():
				return fmt.Errorf("messages[%d]: the arguments %q are no JSON object", i, call.Arguments)
			}
			used[call.ID], open[call.ID] = true, true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the last %d calls have no result", len(open))
	}
	return nil
}

// signatures holds those that the server has issued with each call, and "" for
// a call that it sent unsigned.
type signatures map[[2]string][]string

func (s signatures) add(reply Reply) {
	for _, call := range reply.Calls {
		if key := [2]string{call.ID, call.Name}; !slices.Contains(s[key], call.Signature) {
			s[key] = append(s[key], call.Signature)
		}
	}
}

func (s signatures) check(messages []Message) error {
	for i, message := range messages {
		for _, call := range message.ToolCalls {
			issued := s[[2]string{call.ID, call.Name}]
			if issued != nil && !slices.Contains(issued, "") && !slices.Contains(issued, call.Signature) {
				return fmt.Errorf("messages[%d]: the call %q is missing its thought_signature", i, call.ID)
			}
		}
	}
	return nil
}
