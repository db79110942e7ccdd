package api

import (
	"bytes"
	"strconv"

	"toolchat/internal/chat"
	"toolchat/internal/toolcall"
)

// runEvents is a toolcall.Sink that writes the API's own events.
type runEvents struct{ *eventWriter }

func (w runEvents) Send(event toolcall.Event) {
	buffer := w.named(string(event.Type), event.ID)
	switch event.Type {
	case toolcall.EventToolCall:
		call := event.Call
		w.data(buffer, &ToolCallEvent{Step: event.Step, ToolCallID: call.ID, Name: call.Name, Args: JSONObject(call.Arguments)})
	case toolcall.EventToolResult:
		w.data(buffer, &ToolResultEvent{Step: event.Step, Message: event.Result.Message, Execution: event.Result.Execution})
	default:
		// A TextEvent, by hand because there is one for each token.
		out := strconv.AppendInt(append(buffer.AvailableBuffer(), `data: {"step":`...), int64(event.Step), 10)
		out = chat.AppendQuoted(append(out, `,"text":`...), event.Text)
		buffer.Write(append(out, "}\n\n"...))
	}
}

// done sends the last event.
func (w runEvents) done(run *Run) { w.data(w.named("done", ""), run) }

func (w runEvents) named(name, id string) *bytes.Buffer {
	buffer := w.buffer()
	out := append(append(buffer.AvailableBuffer(), "event: "...), name...)
	if id != "" {
		out = append(append(out, "\nid: "...), id...)
	}
	buffer.Write(append(out, '\n'))
	return buffer
}
