package toolcall

import (
	"context"
	"slices"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// replyStream passes a reply's pieces on, and starts its harmless calls early.
type replyStream struct {
	*loop
	ctx      context.Context
	step     int
	toolsOff bool
	calls    int
}

func (s *replyStream) Text(delta string) {
	s.Sink.Send(Event{Type: EventText, Step: s.step, Text: delta})
}

func (s *replyStream) Reasoning(delta string) {
	s.Sink.Send(Event{Type: EventReasoning, Step: s.step, Text: delta})
}

func (s *replyStream) Flush() { s.flush() }

// earlyCall is a read that started while the model was still writing.
type earlyCall struct {
	name, arguments string
	prepared        *registry.Prepared
	running         *registry.Running
	cancel          context.CancelFunc
	done            chan struct{}
}

// Call starts call if it is certain to run should the reply end as it stands,
// and if throwing its result away would do no harm.
func (s *replyStream) Call(call chat.ToolCall) {
	if s.calls++; s.toolsOff || s.HandBack || s.ClientFirst && s.Binding.HasClientTools() || s.calls > s.Limits.Calls {
		return
	}
	receipt := call.Receive(false)
	prepared := s.Binding.Prepare(call, receipt, s.step, &s.Scope)
	if prepared.Rejected != nil {
		return
	}
	if policy := prepared.Tool.Policy; policy.Effect != registry.Read || policy.NeedsApproval || prepared.LostHeader() != "" {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	early := &earlyCall{name: call.Name, arguments: call.Arguments, prepared: prepared, cancel: cancel, done: make(chan struct{})}
	s.early = append(s.early, early)
	// Its place in the reply is not known yet, so it takes one that no call has.
	early.running = s.start(ctx, call, prepared, -len(s.early), func() {
		cancel()
		close(early.done)
	})
}

// earlyStart returns where l.early has this very call, or -1.
func (l *loop) earlyStart(call chat.ToolCall) int {
	return slices.IndexFunc(l.early, func(early *earlyCall) bool {
		return early.name == call.Name && registry.SameArgs([]byte(early.arguments), []byte(call.Arguments))
	})
}

// takeEarly returns the early start of this very call, or nil.
func (l *loop) takeEarly(call chat.ToolCall) *earlyCall {
	at := l.earlyStart(call)
	if at < 0 {
		return nil
	}
	early := l.early[at]
	l.early = slices.Delete(l.early, at, at+1)
	return early
}

// discardEarly stops the early calls that the reply did not bear out.
func (l *loop) discardEarly() {
	for _, early := range l.early {
		early.cancel()
	}
	for _, early := range l.early {
		<-early.done
		result := early.running.Result(early.prepared, 1)
		result.Execution.Status = registry.Cancelled
		l.Observer.Executed(l.Task, &result)
	}
	l.early = nil
}
