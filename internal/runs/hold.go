package runs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// hold is this process's lease on a run. It is the run's journal.
type hold struct {
	db *database
	// ctx is what the loop runs under.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// done is closed when the hold has ended.
	done chan struct{}

	// These belong to the goroutine that drives the run.
	run    *Run
	stream *stream
	// attended says that a client waits for the run.
	attended bool
	// answer is a reply without calls that waits for the next entry.
	answer []toolcall.Entry
	// ended says that the run's End is stored.
	ended bool
	// err is why the journal has stopped taking entries.
	err error

	mu    sync.Mutex // Guards the fields below.
	lease store.Lease
	// writes are the calls that have started and have no result yet.
	writes     []string
	suspending bool
	// changed is closed, and replaced, after each append.
	changed chan struct{}
}

// Append stores entries, if the lease still holds.
func (h *hold) Append(_ context.Context, entries ...toolcall.Entry) error {
	// The loop follows an answer with another entry at once, so the two share a commit.
	if reply := entries[0].Reply; reply != nil && len(reply.Receipts) == 0 && len(entries) == 1 {
		h.answer = entries
		return nil
	}
	entries, h.answer = append(h.answer, entries...), nil
	lease, ending := h.currentLease(), store.Ending{Follows: h.run.after.RunID}
	end := entries[len(entries)-1].End
	if end != nil {
		ending.Dropped = leavesNoTrace(h.run, end)
	}
	if !h.beginWrites(entries) {
		return toolcall.ErrSuspended
	}
	err := h.persist(func() error { return h.db.Append(context.Background(), lease, ending, entries...) })
	if h.err = err; errors.Is(err, store.ErrConflict) {
		h.cancel(toolcall.ErrSuspended)
		return toolcall.ErrSuspended
	} else if err != nil {
		return unavailable(err)
	}
	h.ended = end != nil
	h.appended(entries)
	h.stream.sendEntries(lease.Entries+1, entries, true)
	return nil
}

// persist offers an entry to the database again and again, so that a short outage
// costs no result. It gives up sooner if a client, or the process's end, waits.
func (h *hold) persist(write func() error) error {
	const hurriedPatience, patience = 5 * time.Second, time.Minute
	s, started := h.db.service, time.Now()
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.5}
	_, err := backoff.Retry(s.halted, func() (struct{}, error) {
		err := write()
		hurried := h.attended || s.draining.Err() != nil
		if errors.Is(err, store.ErrConflict) || hurried && time.Since(started) > min(hurriedPatience, s.term) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience))
	return err
}

func (h *hold) currentLease() store.Lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lease
}

// beginWrites refuses new writes once the run is being suspended.
func (h *hold) beginWrites(entries []toolcall.Entry) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range entries {
		if entry.Started == "" {
			continue
		}
		if errors.Is(context.Cause(h.ctx), toolcall.ErrSuspended) {
			return false
		}
		h.writes = append(h.writes, entry.Started)
	}
	return true
}

func (h *hold) appended(entries []toolcall.Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lease.Entries += len(entries)
	for _, entry := range entries {
		if entry.Result != nil {
			h.writes = slices.DeleteFunc(h.writes, func(id string) bool { return id == entry.Result.Execution.ToolCallID })
		}
	}
	h.suspendIfSafe()
	close(h.changed)
	h.changed = make(chan struct{})
}

// suspend stops the run for another process, as soon as no write is in flight.
func (h *hold) suspend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.suspending = true
	h.suspendIfSafe()
}

func (h *hold) suspendIfSafe() {
	if h.suspending && len(h.writes) == 0 {
		h.cancel(toolcall.ErrSuspended)
	}
}

// newHold begins to keep lease alive. unattended is closed once no client waits
// for the run. end must follow.
func (db *database) newHold(ctx context.Context, lease store.Lease, unattended <-chan struct{}) *hold {
	s := db.service
	h := &hold{db: db, lease: lease, done: make(chan struct{}), changed: make(chan struct{})}
	h.ctx, h.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(s.draining, func() { h.leave(unattended) })
	context.AfterFunc(h.ctx, func() { stop() })
	s.holds.add(h)
	return h
}

// leave gets the run out of a process that is stopping.
func (h *hold) leave(unattended <-chan struct{}) {
	for {
		select {
		case <-unattended:
			h.suspend()
			unattended = nil
		case <-h.db.service.halted.Done():
			h.cancel(toolcall.ErrSuspended)
			return
		case <-h.done:
			return
		}
	}
}

// end gives the run up. One that was suspended is free for others at once; after
// a failure, it is when the lease lapses.
func (h *hold) end() {
	s, lease := h.db.service, h.currentLease()
	if !h.ended && h.err == nil && errors.Is(context.Cause(h.ctx), toolcall.ErrSuspended) {
		if err := h.db.Release(context.Background(), lease); err != nil {
			s.log.Warn("a suspended run waits for its lease to lapse", zap.String("run_id", lease.RunID), zap.Error(err))
		}
	}
	h.cancel(nil)
	s.holds.remove(h)
	close(h.done)
}
