package toolcall

import "toolchat/internal/chat"

// Event is something that a client can watch happen.
type Event struct {
	Type EventType
	// ID is for whoever replays a stored run; the loop leaves it empty.
	ID   string
	Step int
	// Text is a piece of an EventText or EventReasoning.
	Text   string
	Call   *chat.ToolCall
	Result *Result
}

// EventType names an event.
type EventType string

// The types of event. A stream's last event, done, is the API's own.
const (
	EventText       EventType = "text"
	EventReasoning  EventType = "reasoning"
	EventToolCall   EventType = "tool_call"
	EventToolResult EventType = "tool_result"
)

// Events returns all that a client would have seen of the entry, with a reply's
// reasoning and text in one piece each.
func (e Entry) Events() []Event {
	var events []Event
	if e.Reply != nil && e.Reply.Message != nil {
		draft := e.Reply.Message.Draft()
		for _, event := range []Event{{Type: EventReasoning, Text: draft.State.ReasoningText()}, {Type: EventText, Text: draft.Text()}} {
			if event.Step = e.Reply.Step.Step; event.Text != "" {
				events = append(events, event)
			}
		}
	}
	return append(events, e.toolEvents()...)
}

// toolEvents are the events that were not sent while the model was writing.
func (e Entry) toolEvents() []Event {
	if e.Result != nil {
		return []Event{{Type: EventToolResult, Step: e.Result.Execution.Step, Result: e.Result}}
	}
	if e.Reply == nil || e.Reply.Message == nil {
		return nil
	}
	calls := e.Reply.Message.ToolCalls
	events := make([]Event, len(calls))
	for i := range calls {
		events[i] = Event{Type: EventToolCall, Step: e.Reply.Step.Step, Call: &calls[i]}
	}
	return events
}
