package toolcall

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// Run is the state of one request's loop. Only Apply changes it.
type Run struct {
	ID        string
	Model     string
	CreatedAt time.Time
	Outcome
	// Messages is the input and all that followed. Results are in call order.
	Messages   []chat.Message
	Executions []registry.Execution
	Steps      []Step
	Warnings   []string
	Usage      chat.Usage
	// Entries is all that has been applied.
	Entries []Entry

	// turn is the model's latest reply, until a correction follows it. Calls run
	// from here and never from Messages, where a client could have put them.
	turn      *turn
	corrected bool
	wrote     bool
}

type turn struct {
	*Reply
	calls []callState
	// firstMessage and firstExecution are where this turn's results go.
	firstMessage, firstExecution int
}

type callState struct {
	chat.ToolCall
	receipt chat.Receipt
	started bool
	// shownArgs are the arguments that an approver was asked about.
	shownArgs jsontext.Value
	approval  *registry.Approval
	result    *Result
}

// NewRun returns a run that has not started, with a new id. Ids sort by time.
func NewRun(model string, input []chat.Message) *Run {
	now := time.Now()
	return Restore("run_"+NewID(now), model, now, input, nil)
}

// NewID returns a ULID. Its random part comes from the runtime's ChaCha8, which
// cannot be predicted and, unlike crypto/rand, needs no system call.
func NewID(now time.Time) string {
	var id ulid.ULID
	binary.BigEndian.PutUint64(id[:8], ulid.Timestamp(now)<<16|rand.Uint64()>>48)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id.String()
}

// Restore returns a run as its entries left it.
func Restore(id, model string, created time.Time, input []chat.Message, entries []Entry) *Run {
	const usualEntries = 6 // Two replies, a few results and the end.
	run := &Run{ID: id, Model: model, CreatedAt: created, Outcome: Outcome{Status: Running}}
	run.Messages = append(make([]chat.Message, 0, len(input)+len(input)/8+usualEntries), input...)
	run.Entries = make([]Entry, 0, len(entries)+usualEntries)
	run.Apply(entries...)
	return run
}

// Invocation returns the entry that makes a new run consist of one call, for a
// Task without a Model.
func Invocation(call chat.ToolCall) Entry {
	calls := []chat.ToolCall{call}
	receipts := chat.Receive(calls, chat.IDs{}, false)
	message := chat.Draft{Role: chat.RoleAssistant, Content: "null", ToolCalls: calls}.Encode()
	return Entry{Reply: &Reply{Step: Step{Step: 1}, Message: &message, Receipts: receipts}}
}

// Apply brings the run up to date with entries.
func (r *Run) Apply(entries ...Entry) {
	for _, entry := range entries {
		r.Entries = append(r.Entries, entry)
		r.Outcome = Outcome{Status: Running}
		switch {
		case entry.Reply != nil:
			r.applyReply(entry.Reply)
		case entry.Started != "":
			r.call(entry.Started).started, r.wrote = true, true
		case entry.Result != nil:
			r.applyResult(entry.Result)
		case entry.Decision != nil:
			r.call(entry.Decision.ToolCallID).approval = &entry.Decision.Approval
		case entry.Correction != nil:
			r.Messages = append(r.Messages, *entry.Correction)
			r.turn, r.corrected = nil, true
		case entry.End != nil:
			r.applyEnd(entry.End)
		}
	}
}

func (r *Run) applyReply(reply *Reply) {
	r.turn = &turn{Reply: reply}
	if reply.Message != nil {
		r.Messages = append(r.Messages, *reply.Message)
		r.turn.calls = make([]callState, len(reply.Message.ToolCalls))
		for i, call := range reply.Message.ToolCalls {
			r.turn.calls[i] = callState{ToolCall: call, receipt: reply.Receipts[i]}
		}
	}
	r.turn.firstMessage, r.turn.firstExecution = len(r.Messages), len(r.Executions)
	r.Executions = slices.Grow(r.Executions, len(r.turn.calls))
	r.Steps = append(r.Steps, reply.Step)
	r.Usage.Add(reply.Usage)
	if reply.Step.Model != "" {
		r.Model = reply.Step.Model
	}
	for _, warning := range reply.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// applyResult puts the result in its call's place, whenever it arrives.
func (r *Run) applyResult(result *Result) {
	place := 0
	for i := range r.turn.calls {
		call := &r.turn.calls[i]
		if call.ID == result.Execution.ToolCallID {
			call.result = result
			break
		}
		if call.result != nil {
			place++
		}
	}
	r.Messages = slices.Insert(r.Messages, r.turn.firstMessage+place, result.Message)
	r.Executions = slices.Insert(r.Executions, r.turn.firstExecution+place, result.Execution)
}

func (r *Run) applyEnd(outcome *Outcome) {
	r.Outcome = *outcome
	for _, pending := range outcome.Pending {
		if pending.Kind == PendingApproval {
			r.call(pending.ToolCallID).shownArgs = pending.Args
		}
	}
}

// call returns the latest reply's call with that id. Entries name no others.
func (r *Run) call(id string) *callState {
	return &r.turn.calls[slices.IndexFunc(r.turn.calls, func(call callState) bool { return call.ID == id })]
}

// AwaitsApproval reports whether the run has paused for a person's decision.
func (r *Run) AwaitsApproval() bool {
	return slices.ContainsFunc(r.Pending, func(pending Pending) bool { return pending.Kind == PendingApproval })
}

// Wrote reports whether the run has started a write.
func (r *Run) Wrote() bool { return r.wrote }
