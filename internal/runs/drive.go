package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// nobody is the unattended channel of a run that has no client.
var nobody = func() <-chan struct{} {
	gone := make(chan struct{})
	close(gone)
	return gone
}()

// attend does work on a leased run, and waits for it as client wishes. A stream begins after seen.
func (db *database) attend(ctx context.Context, lease store.Lease, run *Run, client Client, seen cursor, work func(*hold)) (*Run, error) {
	if client.Detach != nil {
		accepted := run.copy()
		h := db.newHold(ctx, lease, nobody)
		h.run = run
		go h.inBackground(work, client.Detach())
		return accepted, nil
	}

	h := db.newHold(ctx, lease, ctx.Done())
	func() {
		defer h.end()
		h.run, h.attended, h.stream = run, true, newStream(client, run.ID, seen)
		h.stream.sendEntries(1, run.Entries, false)
		work(h)
	}()
	switch {
	case h.ended:
		return run, nil
	case h.err != nil && !errors.Is(h.err, store.ErrConflict):
		run.Error = goesOn(unavailable(h.err), run.ID, run.keyed, "goes on from what was stored once it is back")
		return run, nil
	}
	return db.await(ctx, run, h.stream) // It is somebody else's now.
}

// copy returns a run that stays as it is while r goes on.
func (r *Run) copy() *Run {
	state := *r.Run
	state.Messages, state.Executions = slices.Clone(r.Messages), slices.Clone(r.Executions)
	request := *r.Request
	return &Run{Run: &state, Request: &request}
}

func (h *hold) inBackground(work func(*hold), release func()) {
	defer h.end()
	defer release()
	defer func() {
		// The lease lapses, and the run is tried again a bounded number of times.
		if cause := recover(); cause != nil {
			h.db.service.log.Error("panic", zap.String("run_id", h.lease.RunID), zap.String("type", fmt.Sprintf("%T", cause)), zap.Stack("stack"))
		}
	}()
	work(h)
}

// drive runs the loop under the lease.
func (h *hold) drive(task *toolcall.Task) {
	headers, run := h.db.service.headers, h.run
	headers.remember(run.ID, run.Request.Header)
	h.equip(task).Drive(h.ctx, run.Run)
	switch {
	case h.ended && run.AwaitsApproval():
		headers.remember(run.ID, run.Request.Header) // Their time begins anew.
	case h.ended:
		headers.forget(run.ID)
	}
}

func (h *hold) equip(task *toolcall.Task) *toolcall.Task {
	task.Journal, task.Keyed = h, h.run.keyed
	if h.stream != nil {
		task.Sink = liveText{h.stream, h}
	}
	return task
}

// resume drives a run that has stood still, with today's tools and rights. It
// waits for a model that is not ready, as it may not be just after a start.
func (h *hold) resume() {
	s, request := h.db.service, h.run.Request
	if len(request.Header) == 0 {
		request.Header = s.headers.recall(h.run.ID)
	}
	for started := time.Now(); ; {
		snapshot := s.settledSnapshot(h.ctx)
		task, err := snapshot.Resume(h.ctx, request)
		if err == nil {
			defer snapshot.Release()
			h.drive(task)
			return
		}
		limit := snapshot.Config.Limits.RunTimeout
		snapshot.Release()
		if failure := problem.From(err); h.ctx.Err() == nil && (!failure.Retryable || time.Since(started) > limit) {
			h.close(failure)
			return
		}
		if !sleep(h.ctx, time.Second) {
			h.close(nil) // The context's own cause says whether that cancels or suspends it.
			return
		}
	}
}

// close gives the run's open calls a result, and cancels it or fails it with cause.
func (h *hold) close(cause *problem.Error) {
	s := h.db.service
	snapshot := s.live.Acquire()
	defer snapshot.Release()
	// With its tools bound, the loop can tell which calls may have been in flight.
	task, _ := snapshot.Resume(h.ctx, h.run.Request)
	if task == nil {
		task = snapshot.Closer(h.run.Request)
	}
	h.equip(task).Close(h.ctx, h.run.Run, cause)
	if h.ended {
		s.headers.forget(h.run.ID)
	}
}

// settledSnapshot gives sources that are starting some time, so that a run does
// not take their tools for gone. The snapshot must be released.
func (s *Service) settledSnapshot(ctx context.Context) *plan.Snapshot {
	const patience = 30 * time.Second
	snapshot := s.live.Acquire()
	if !slices.ContainsFunc(snapshot.Sources, func(source registry.SourceStatus) bool { return source.State == registry.SourceStarting }) {
		return snapshot
	}
	defer snapshot.Release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	snapshot.Settle(ctx)
	return s.live.Acquire()
}

// loadLeased returns the run of a lease that was just taken.
func (db *database) loadLeased(ctx context.Context, row *store.Run, lease store.Lease) (*Run, error) {
	taken := *row
	taken.Entries, taken.Status = lease.Entries, toolcall.Running
	return db.load(ctx, &taken)
}
