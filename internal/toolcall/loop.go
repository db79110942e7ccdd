package toolcall

import (
	"context"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

// loop is one stretch of driving a run.
type loop struct {
	*Task
	run *Run
	// abort ends the loop's context when the journal fails.
	abort context.CancelCauseFunc
	// journalErr is the journal's first error.
	journalErr error
	early      []*earlyCall
	callIDs    chat.IDs
	offered    *chat.ToolList
	// inherited is a turn whose calls an earlier driver may have started.
	inherited *turn
}

// Drive takes run from where it stands until it ends or pauses. The result is in
// run, whose transcript is whole however it stops.
func (t *Task) Drive(ctx context.Context, run *Run) {
	t.Scope.RunID, t.Scope.Created = run.ID, run.CreatedAt
	ctx, ended := t.Observer.Driving(ctx, t, run)
	defer ended()
	l := &loop{Task: t, run: run}
	if last := len(run.Entries) - 1; last >= 0 && run.Entries[last].End == nil {
		l.inherited = run.turn
	}
	if t.Journal != nil {
		ctx, l.abort = context.WithCancelCause(ctx)
		defer l.abort(nil)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Limits.Timeout, errDeadline)
	defer cancel()
	l.end(ctx, l.untilOutcome(ctx))
}

// untilOutcome is the loop. It keeps no state of its own, so it goes on in the
// same way from a new run and from one that a journal restored.
func (l *loop) untilOutcome(ctx context.Context) Outcome {
	for {
		if pending := l.settleCalls(ctx); len(pending) > 0 {
			return Outcome{Status: RequiresAction, StopReason: StopToolCalls, Output: l.run.turn.text(), Pending: pending}
		}
		if outcome, over := l.conclude(ctx); over {
			return outcome
		}
		if ctx.Err() != nil {
			return interrupted(ctx)
		}
		if l.run.Usage.TotalTokens >= l.Limits.Tokens {
			return Outcome{Status: Incomplete, StopReason: StopTokenLimit}
		}
		if err := l.askModel(ctx); err != nil && ctx.Err() == nil {
			return failure(err)
		}
	}
}

// Close ends a run that is paused or that cannot go on, and gives each open call
// a result. The run is cancelled if cause is nil, and fails with it otherwise.
func (t *Task) Close(ctx context.Context, run *Run, cause *problem.Error) {
	ctx, cancel := context.WithCancelCause(ctx)
	if cause == nil {
		cancel(nil)
	} else {
		cancel(cause)
	}
	t.Drive(ctx, run)
}

// record journals entries, applies them and sends their events. If the journal
// fails they are applied all the same, for the client that is waiting.
func (l *loop) record(ctx context.Context, entries ...Entry) {
	l.journal(ctx, entries)
	l.run.Apply(entries...)
	if l.Sink == nil {
		return
	}
	for _, entry := range entries {
		for _, event := range entry.toolEvents() {
			l.Sink.Send(event)
		}
	}
}

// journal reports whether the entries are as safe as this run needs them.
func (l *loop) journal(ctx context.Context, entries []Entry) bool {
	if l.Journal != nil && l.journalErr == nil && len(entries) > 0 {
		if l.journalErr = l.Journal.Append(context.WithoutCancel(ctx), entries...); l.journalErr != nil {
			l.abort(problem.From(l.journalErr))
		}
	}
	return l.journalErr == nil
}

// flush passes on the events so far. The loop calls it before it waits.
func (l *loop) flush() {
	if l.Sink != nil {
		l.Sink.Flush()
	}
}

func (l *loop) end(ctx context.Context, outcome Outcome) {
	if outcome.Status == Running {
		return // Suspended.
	}
	if !l.journal(ctx, []Entry{{End: l.safeToRetry(outcome)}}) {
		pending := outcome.Pending
		outcome = failure(l.journalErr)
		if len(pending) > 0 {
			l.settleCalls(ctx) // A pause that was not stored cannot be resumed.
		}
	}
	l.run.Apply(Entry{End: l.safeToRetry(outcome)})
}

// safeToRetry keeps a client from repeating a write by repeating its request.
func (l *loop) safeToRetry(outcome Outcome) *Outcome {
	if outcome.Error != nil && l.run.wrote && !l.Keyed {
		final := *outcome.Error
		final.Retryable, final.RetryAfter = false, 0
		outcome.Error = &final
	}
	return &outcome
}
