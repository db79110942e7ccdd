package chat

import "fmt"

// Validate checks that each call in messages has exactly one result, straight
// after its message and in any order, and that each result has a call. An id
// may recur in a later turn, since some providers restart their numbering.
func Validate(messages []Message) *FieldError {
	unanswered := map[string]int{} // A call's id gives its position in messages[asker].
	asker := 0
	for i, message := range messages {
		if message.Role == RoleTool {
			if _, open := unanswered[message.ToolCallID]; !open {
				return fieldErrorf(fmt.Sprintf("[%d].tool_call_id", i),
					"%q answers no open call of the assistant message before it", Excerpt(message.ToolCallID))
			}
			delete(unanswered, message.ToolCallID)
			continue
		}
		if len(unanswered) > 0 {
			break
		}
		asker = i
		for position, call := range message.ToolCalls {
			if _, taken := unanswered[call.ID]; taken {
				return fieldErrorf(fmt.Sprintf("[%d].tool_calls[%d].id", i, position),
					"%q is used twice in this message", Excerpt(call.ID))
			}
			unanswered[call.ID] = position
		}
	}
	if len(unanswered) == 0 {
		return nil
	}
	first := len(messages[asker].ToolCalls)
	for _, position := range unanswered {
		first = min(first, position)
	}
	return fieldErrorf(fmt.Sprintf("[%d].tool_calls[%d]", asker, first),
		"the call has no result; add a tool message with tool_call_id %q straight after this message",
		Excerpt(messages[asker].ToolCalls[first].ID))
}
