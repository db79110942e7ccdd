package toolcall

import (
	"context"
	"slices"
	"strings"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// askModel makes one model call and records the reply.
func (l *loop) askModel(ctx context.Context) error {
	step, limit := len(l.run.Steps)+1, l.limitReached()
	choice := l.ToolChoice
	switch {
	case limit != "" || l.run.corrected:
		choice = chat.ToolChoice{Mode: chat.ChoiceNone} // The user still gets an answer.
	case step > 1 && choice.Mode == chat.ChoiceRequired:
		choice = chat.ToolChoice{} // Forced again, the model could never answer.
	}
	request := &chat.Request{Messages: l.run.Messages, Tools: l.offer(), ToolChoice: choice, Params: &l.Params}
	toolsOff := choice.Mode == chat.ChoiceNone
	if l.Sink != nil {
		request.Stream = &replyStream{loop: l, ctx: ctx, step: step, toolsOff: toolsOff}
		l.flush()
	}

	started := time.Now()
	answer, err := l.Model.Complete(ctx, request)
	if err != nil || answer.Finish != chat.FinishNormal {
		l.discardEarly()
	}
	if err != nil {
		return err
	}
	reply := l.receive(answer)
	reply.ToolsOff, reply.Limit = toolsOff, limit
	if choice.Mode == chat.ChoiceRequired && len(reply.Receipts) == 0 {
		reply.Warnings = append(reply.Warnings, "tool_choice asked for a call, but the model made none.")
	}
	reply.Step = Step{
		Step: step, Model: answer.Model,
		StartedMS: registry.Milliseconds(started.Sub(l.run.CreatedAt)), DurationMS: registry.Milliseconds(time.Since(started)),
	}
	l.record(ctx, Entry{Reply: reply})
	return nil
}

// offer keeps the last step's list, and so its encoding, if it has the same tools.
func (l *loop) offer() *chat.ToolList {
	list := l.Binding.Offer(l.run.Messages, l.ToolChoice.Name)
	if l.offered == nil || !slices.EqualFunc(list.Specs, l.offered.Specs, func(a, b chat.ToolSpec) bool { return a.Name == b.Name }) {
		l.offered = list
	}
	return l.offered
}

// receive makes the model's message legal. An empty one is left out of the
// transcript, since providers refuse to take it back.
func (l *loop) receive(answer *chat.Reply) *Reply {
	draft := answer.Message
	draft.Role = chat.RoleAssistant
	reply := &Reply{Finish: answer.Finish, Refusal: draft.Refusal, Usage: answer.Usage, Warnings: slices.Concat(l.Warnings, answer.Warnings)}
	if l.callIDs == nil && len(draft.ToolCalls) > 0 {
		l.callIDs = chat.IDsOf(l.run.Messages)
	}
	reply.Receipts = chat.Receive(draft.ToolCalls, l.callIDs, answer.Finish != chat.FinishNormal)
	if len(draft.ToolCalls) == 0 && strings.TrimSpace(draft.Text()) == "" {
		if draft.Refusal == "" {
			return reply
		}
		draft.Content = chat.Quote(draft.Refusal)
	}
	reply.Message = new(draft.Encode())
	return reply
}

// limitReached returns the limit that makes the next model call the last, or "".
func (l *loop) limitReached() StopReason {
	switch {
	case l.run.corrected && l.run.turn == nil:
		return "" // The chance to mend an answer is not one of the steps.
	case l.run.corrected:
		return StopInvalidOutput // The model used that chance to ask for tools.
	case repeats(l.run, l.Limits.Repeats):
		return StopRepeatedCall
	case len(l.run.Steps) >= l.Limits.Steps:
		return StopMaxSteps
	}
	return ""
}
