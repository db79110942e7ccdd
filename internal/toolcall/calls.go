package toolcall

import (
	"context"
	"fmt"
	"slices"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// job is an open call of the latest reply.
type job struct {
	*callState
	position int
	prepared *registry.Prepared
	running  *registry.Running
}

// settleCalls gives a result to each call of the latest reply that has none,
// except those that wait for somebody else, which it returns.
func (l *loop) settleCalls(ctx context.Context) []Pending {
	defer l.discardEarly()
	if l.run.turn == nil || suspended(ctx) {
		return nil
	}
	jobs := l.openJobs()
	clientsTurn := l.ClientFirst && slices.ContainsFunc(jobs, job.forClient)
	var pending []Pending
	var refused []Entry
	runnable := jobs[:0]
	for _, job := range jobs {
		if refusal := l.refusal(ctx, job, clientsTurn); refusal != nil {
			refused = append(refused, l.resultEntry(job, refusal))
		} else if kind := l.waitsFor(job); kind != "" {
			pending = append(pending, Pending{ToolCallID: job.ID, Name: job.Name, Args: job.prepared.Args(), Kind: kind})
		} else {
			runnable = append(runnable, job)
		}
	}
	l.record(ctx, refused...)
	l.runAll(ctx, runnable)
	if ctx.Err() != nil && l.run.turn.unsettled() {
		return l.settleCalls(ctx) // Now refuses what is left.
	}
	return pending
}

func (l *loop) openJobs() []job {
	turn := l.run.turn
	jobs := make([]job, 0, len(turn.calls))
	for i := range turn.calls {
		if call := &turn.calls[i]; call.result == nil {
			jobs = append(jobs, job{callState: call, position: i, prepared: l.Binding.Prepare(call.ToolCall, call.receipt, turn.Step.Step, &l.Scope)})
		}
	}
	return jobs
}

func (j job) forClient() bool { return j.prepared.Rejected == nil && j.prepared.Tool.RunsOnClient() }

// refusal returns the result of a call that must not run, or nil.
func (l *loop) refusal(ctx context.Context, j job, clientsTurn bool) *registry.Result {
	refuse := func(status registry.Status, format string, args ...any) *registry.Result {
		return new(j.prepared.Refuse(status, j.Name+" "+fmt.Sprintf(format, args...)))
	}
	switch {
	case j.started:
		return refuse(registry.OutcomeUnknown, "was interrupted.\n%s", registry.UnknownOutcomeAdvice)
	case j.approval != nil && !j.approval.Approved:
		return refuse(registry.Denied, "was denied and did not run.%s Do not try it again; tell the user.", reasonOf(j.approval))
	case ctx.Err() != nil && l.mayHaveStarted(j):
		return refuse(registry.Cancelled, "was interrupted when the run ended; it may have run.")
	case ctx.Err() != nil && l.earlyStart(j.ToolCall) < 0: // One that has started gets its own result.
		return refuse(registry.NotRun, "did not run because the run ended first.")
	case j.approval != nil && j.prepared.Tool == nil:
		return refuse(registry.NotRun, "was approved but did not run: the tool is no longer available.")
	case j.approval != nil && !registry.SameArgs(j.shownArgs, j.prepared.Args()):
		return refuse(registry.NotRun, "did not run: its arguments are no longer those that were approved.")
	case l.run.turn.ToolsOff:
		return refuse(registry.NotRun, "did not run: tools are off now. Answer with what you know.")
	case j.position >= l.Limits.Calls:
		return refuse(registry.NotRun, "did not run: one reply may make %d calls. Make the rest in your next reply.", l.Limits.Calls)
	case j.prepared.Rejected != nil:
		return j.prepared.Rejected
	case j.forClient():
		return nil
	case clientsTurn:
		return refuse(registry.NotRun, "did not run because the reply also called the client's tools.")
	case l.repeatsUnknownWrite(j):
		return refuse(registry.NotRun, "did not run: the same call was made before.\n%s", registry.UnknownOutcomeAdvice)
	case j.prepared.LostHeader() != "":
		return refuse(registry.NotRun, "did not run: it needs the user's %s header, which is not stored and is gone. "+
			"The user must send a new request.", j.prepared.LostHeader())
	}
	return nil
}

// mayHaveStarted covers the calls whose start is not journalled.
func (l *loop) mayHaveStarted(j job) bool {
	return l.inherited == l.run.turn && !l.run.turn.ToolsOff && j.prepared.Rejected == nil &&
		j.prepared.Tool.Policy.Effect != registry.Write && l.waitsFor(j) == ""
}

func reasonOf(approval *registry.Approval) string {
	if approval.Reason == "" {
		return ""
	}
	return " Reason: " + approval.Reason + "\n"
}

func (l *loop) repeatsUnknownWrite(j job) bool {
	return l.run.wrote && slices.ContainsFunc(l.run.Executions, func(earlier registry.Execution) bool {
		return earlier.Status == registry.OutcomeUnknown && earlier.Name == j.Name && registry.SameArgs(earlier.Args, j.prepared.Args())
	})
}

// waitsFor says who must act on the call, or "" if it can run.
func (l *loop) waitsFor(j job) PendingKind {
	switch {
	case j.forClient():
		return PendingClient
	case l.HandBack && j.Name != registry.SearchTool: // Only the loop can act on a search.
		return PendingServer
	case j.approval == nil && (j.prepared.Tool.Policy.NeedsApproval || j.shownArgs != nil):
		return PendingApproval
	}
	return ""
}

// runAll runs jobs at once and records each result as it comes.
func (l *loop) runAll(ctx context.Context, jobs []job) {
	if len(jobs) == 0 || !l.announceWrites(ctx, jobs) {
		return
	}
	done := make(chan *job, len(jobs))
	for i := range jobs {
		job := &jobs[i]
		if early := l.takeEarly(job.ToolCall); early != nil {
			job.running = early.running
			go func() { <-early.done; done <- job }()
		} else {
			job.running = l.start(ctx, job.ToolCall, job.prepared, job.position, func() { done <- job })
		}
	}
	l.discardEarly()
	for range jobs {
		if len(done) == 0 {
			l.flush()
		}
		job := <-done
		result := job.running.Result(job.prepared, len(jobs))
		entry := l.resultEntry(*job, &result)
		// Whoever resumes a suspended run runs its interrupted reads again.
		if job.started || result.Execution.Status != registry.Cancelled || !suspended(ctx) {
			l.record(ctx, entry)
		}
	}
}

// announceWrites journals the writes among jobs. If that fails, nothing may start.
func (l *loop) announceWrites(ctx context.Context, jobs []job) bool {
	var entries []Entry
	for _, job := range jobs {
		if job.prepared.Tool.Policy.Effect == registry.Write {
			entries = append(entries, Entry{Started: job.ID})
		}
	}
	if len(entries) > 0 && !l.journal(ctx, entries) {
		return false
	}
	l.run.Apply(entries...)
	return true
}

func (l *loop) start(ctx context.Context, call chat.ToolCall, prepared *registry.Prepared, position int, done func()) *registry.Running {
	ctx, ended := l.Observer.Running(ctx, call)
	return prepared.Start(ctx, position, func(status registry.Status) {
		ended(status)
		done()
	})
}

// resultEntry counts the execution and returns its entry.
func (l *loop) resultEntry(j job, result *registry.Result) Entry {
	result.Execution.Approval = j.approval
	l.Observer.Executed(l.Task, result)
	return Entry{Result: &Result{Message: chat.NewToolMessage(j.ID, result.Text), Execution: result.Execution}}
}
