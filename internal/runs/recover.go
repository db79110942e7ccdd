package runs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"
	"go.uber.org/zap"

	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// maxRecoveries bounds the takeovers of a run that adds no entry, since it may
// be what brings each process down.
const maxRecoveries = 8

// tick is how often leases and the queue are looked at.
func (s *Service) tick() time.Duration { return min(s.term/4, time.Second) }

// tendLeases keeps this process's leases and queues the runs of those that have
// lapsed. Each replica does so: the one that died may have been the queue's leader.
func (db *database) tendLeases() {
	s := db.service
	var renewed time.Time
	for failing := false; ; {
		ctx, cancel := context.WithTimeout(s.halted, max(s.term, 5*time.Second))
		started := time.Now()
		renew := started.Sub(renewed) >= s.term/4
		err := db.keepLeases(ctx, renew)
		if renew && err == nil {
			renewed = started
		}
		if err == nil && s.draining.Err() == nil {
			err = db.queueLapsed(ctx)
		}
		cancel()
		if err != nil && !failing && s.halted.Err() == nil {
			s.log.Error("leases cannot be kept", zap.Error(err))
		}
		failing = err != nil
		s.headers.forgetOld()
		if !sleep(s.halted, s.tick()) {
			return
		}
	}
}

// keepLeases stops the runs that another replica has taken, or cancelled.
func (db *database) keepLeases(ctx context.Context, renew bool) error {
	held := db.service.holds.all()
	leases := make([]store.Lease, len(held))
	for i, h := range held {
		leases[i] = h.currentLease()
	}
	if renew {
		if err := db.Renew(ctx, leases, db.service.term); err != nil {
			return err
		}
	}
	epochs, err := db.Epochs(ctx, leases)
	if err != nil {
		return err
	}
	for i, lease := range leases {
		if epochs[lease.RunID] != lease.Epoch {
			held[i].cancel(toolcall.ErrSuspended)
		}
	}
	return nil
}

func (db *database) queueLapsed(ctx context.Context) error {
	ids, err := db.MarkLapsed(ctx, db.service.term)
	if err != nil || len(ids) == 0 {
		return err
	}
	jobs := make([]river.InsertManyParams, len(ids))
	for i, id := range ids {
		jobs[i].Args = resumeJob{RunID: id}
	}
	_, err = db.queue.InsertMany(ctx, jobs)
	return err
}

// recover takes a run whose lease has lapsed and goes on with it in the background.
func (db *database) recover(ctx context.Context, id string) error {
	s := db.service
	row, err := db.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && (!row.Lapsed || s.holds.get(id) != nil) {
		return nil
	} else if err != nil {
		return err
	}
	release := s.admitRecovered(row.Caller)
	if release == nil {
		return nil // It is queued again after a lease's term.
	}
	lease, err := db.Take(ctx, store.Takeover{Run: row, Recovery: true}, s.term)
	if err != nil {
		if release(); errors.Is(err, store.ErrConflict) {
			return nil
		}
		return err
	}
	s.log.Info("resuming a run", zap.String("run_id", id), zap.Int("recoveries", row.Recoveries+1))
	go db.newHold(context.Background(), lease, nobody).inBackground(func(h *hold) { h.recover(row, lease) }, release)
	return nil
}

// admitRecovered takes the places of a run, or returns nil if the process is full.
// The run was admitted once, so its caller's limit counts it but cannot stop it.
func (s *Service) admitRecovered(owner string) (release func()) {
	snapshot := s.live.Acquire()
	defer snapshot.Release()
	if !s.Enter(snapshot.Config.Limits.MaxConcurrentRuns) {
		return nil
	}
	caller := snapshot.Keys.Caller(owner)
	if caller == nil || caller.BeginRun() != nil {
		return s.Leave
	}
	return func() {
		caller.EndRun()
		s.Leave()
	}
}

func (h *hold) recover(row *store.Run, lease store.Lease) {
	ctx := context.WithoutCancel(h.ctx)
	hopeless := problem.New(problem.Internal, "The run was given up after it was interrupted %d times at the same point.", maxRecoveries)
	var err error
	// Reading it may be what fails, so the last resort does not.
	if row.Recoveries > maxRecoveries {
		end := toolcall.Entry{End: &toolcall.Outcome{Status: toolcall.Failed, StopReason: toolcall.StopError, Error: hopeless}}
		err = cmp.Or(h.db.Append(ctx, lease, store.Ending{Dropped: true}, end), error(hopeless))
	} else {
		h.run, err = h.db.loadLeased(ctx, row, lease)
	}
	switch {
	case err != nil:
		h.db.service.log.Error("a run cannot be resumed", zap.String("run_id", row.ID), zap.Error(err))
	case row.Recoveries == maxRecoveries:
		h.close(hopeless)
	default:
		h.resume()
	}
}
