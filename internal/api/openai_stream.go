package api

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/toolcall"
)

// completionChunks is a toolcall.Sink that writes OpenAI's chunks.
type completionChunks struct {
	*eventWriter
	// head is how each chunk starts.
	head string
	// announced says that a chunk has given the role.
	announced bool
	// textStep is the step of the latest text, or 0.
	textStep int
	// muted holds text back while it may be an answer that must still be mended.
	muted bool
}

func (x *exchange) streamCompletion(task *toolcall.Task, run *toolcall.Run, withUsage bool) {
	writer, ctx := newEventWriter(x)
	defer writer.close()
	chunks := &completionChunks{eventWriter: writer, muted: task.Output != nil, head: fmt.Sprintf(
		`data: {"id":%q,"object":"chat.completion.chunk","created":%d,"model":%s,"choices":[`, run.ID, run.CreatedAt.Unix(), chat.Quote(run.Model))}
	task.Sink = chunks
	task.Drive(ctx, run)

	switch failure := completionFailure(run); {
	case failure == nil:
		chunks.finish(run, withUsage)
	case writer.abandon(): // With a status, an SDK can retry or raise the right error.
		x.failWith(failure, nil)
	default:
		_, body := openAIErrorOf(failure)
		writer.data(writer.buffer(), body)
	}
}

// Send passes on text and reasoning. The server's own calls stay unseen.
func (c *completionChunks) Send(event toolcall.Event) {
	switch {
	case event.Type == toolcall.EventReasoning:
		c.text(`"reasoning_content":`, event.Text)
	case event.Type == toolcall.EventText && !c.muted:
		if c.textStep != 0 && c.textStep != event.Step {
			c.text(`"content":`, "\n\n")
		}
		c.textStep = event.Step
		c.text(`"content":`, event.Text)
	}
}

func (c *completionChunks) text(member, text string) {
	c.endDelta(chat.AppendQuoted(append(c.beginDelta(), member...), text))
}

// beginDelta returns a chunk up to its delta's members. At least one must follow.
func (c *completionChunks) beginDelta() []byte {
	out := append(append(c.buffer().AvailableBuffer(), c.head...), `{"index":0,"delta":{`...)
	if !c.announced {
		c.announced = true
		out = append(out, `"role":"assistant",`...)
	}
	return out
}

func (c *completionChunks) endDelta(out []byte) {
	c.pending.Write(append(out, "},\"finish_reason\":null}]}\n\n"...))
}

// lastDelta is what has not been streamed of the last message, apart from its calls.
type lastDelta struct {
	Role             string         `json:"role,omitzero"`
	Content          string         `json:"content,omitzero"`
	Refusal          string         `json:"refusal,omitzero"`
	ReasoningDetails jsontext.Value `json:"reasoning_details,omitzero"`
	ThinkingBlocks   jsontext.Value `json:"thinking_blocks,omitzero"`
	ProviderState    jsontext.Value `json:"provider_state,omitzero"`
}

func (c *completionChunks) finish(run *toolcall.Run, withUsage bool) {
	last := lastMessage(run)
	delta := lastDelta{
		Refusal: last.Refusal, ReasoningDetails: rawOrNil(last.State.ReasoningDetails),
		ThinkingBlocks: rawOrNil(last.State.ThinkingBlocks), ProviderState: rawOrNil(last.State.ProviderState),
	}
	if !c.announced {
		c.announced, delta.Role = true, string(chat.RoleAssistant)
	}
	if c.muted {
		delta.Content = last.Text()
	}
	c.chunk(`{"index":0,"delta":`, &delta, `,"finish_reason":null}]}`)
	for i, call := range last.ToolCalls {
		c.call(i, call)
	}
	c.chunk(`{"index":0,"delta":{},"finish_reason":`, finishReason(run), `}]}`)
	if withUsage {
		c.chunk(`],"usage":`, completionUsageOf(run.Usage), `}`)
	}
	c.buffer().WriteString("data: [DONE]\n\n")
}

// call cuts a call as OpenAI does: a chunk that opens it, then its arguments.
// Many programs read one call from a chunk, and no arguments from the first.
func (c *completionChunks) call(index int, call chat.ToolCall) {
	arguments := chat.Quote(call.Arguments)
	call.Arguments = ""
	for _, members := range []string{string(call.AppendJSON(nil)[1:]), `"function":{"arguments":` + arguments + `}}`} {
		c.endDelta(fmt.Appendf(c.beginDelta(), `"tool_calls":[{"index":%d,%s]`, index, members))
	}
}

func (c *completionChunks) chunk(before string, value any, after string) {
	buffer := c.buffer()
	buffer.WriteString(c.head + before)
	if err := appendJSON(buffer, value); err != nil {
		c.gone()
	}
	buffer.WriteString(after + "\n\n")
}

func rawOrNil(encoded string) jsontext.Value {
	if encoded == "" {
		return nil
	}
	return jsontext.Value(encoded)
}
