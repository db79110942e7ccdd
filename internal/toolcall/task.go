// Package toolcall is the loop: ask the model, run the calls that it asks for,
// append their results, and ask again. Every kind of request runs this one loop.
package toolcall

import (
	"context"
	"errors"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
)

// Task is everything that driving a run needs besides the run itself.
type Task struct {
	// Model is nil for an invocation, which ends once its call has a result.
	Model   Model
	Binding *registry.Binding
	// Scope needs no RunID or Created; they come from the run.
	Scope      registry.Scope
	Params     chat.Params
	ToolChoice chat.ToolChoice
	// Output, if set, is the schema of the answer.
	Output *schema.Schema
	Limits Limits
	// HandBack leaves the server's calls pending instead of running them.
	HandBack bool
	// ClientFirst drops the server's calls from a reply that has calls for the
	// client too, because such a client would never send their results back.
	ClientFirst bool
	// Keyed says that a repeat of the request resumes this run, so that a failure
	// stays retryable after a write.
	Keyed bool
	// Warnings are added to the run's when the model has replied.
	Warnings []string
	// RequestID and Conversation only label logs and traces.
	RequestID    string
	Conversation string

	Observer Observer
	// Journal and Sink may be nil. With a Sink, the model's replies are streamed.
	Journal Journal
	Sink    Sink
}

// Limits bound a run. All must be above zero.
type Limits struct {
	// Steps is how many model calls may ask for tools.
	Steps int
	// Calls is how many calls of one reply are run.
	Calls  int
	Tokens int
	// Repeats is how often a call may come back with the same result.
	Repeats int
	// Timeout starts anew each time that the run is driven.
	Timeout time.Duration
}

// Model answers one step.
type Model interface {
	Complete(ctx context.Context, request *chat.Request) (*chat.Reply, error)
}

// Journal keeps a run's entries. The loop calls it from one goroutine, with a
// context that is never cancelled, and acts on an entry only afterwards. After an
// error it starts nothing more, appends nothing more, and fails the run.
type Journal interface {
	Append(ctx context.Context, entries ...Entry) error
}

// Sink receives a run's events on the loop's goroutine. It may buffer until Flush.
type Sink interface {
	Send(event Event)
	Flush()
}

// Observer is told what happens, for metrics, logs and traces. It must be safe
// for concurrent use.
type Observer interface {
	// Driving is called before the loop starts, and its result when the loop ends.
	Driving(ctx context.Context, task *Task, run *Run) (context.Context, func())
	// Running surrounds a tool's work in the same way.
	Running(ctx context.Context, call chat.ToolCall) (context.Context, func(registry.Status))
	// Executed is called once for each execution, also one that is discarded.
	Executed(task *Task, result *registry.Result)
}

// ErrSuspended is the cause of a context's end that stops the loop without ending
// the run, so that another process can go on from the journal.
var ErrSuspended = errors.New("the run was suspended")

var errDeadline = errors.New("the run's time is up")
