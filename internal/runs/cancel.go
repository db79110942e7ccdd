package runs

import (
	"context"
	"time"

	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// Cancel stops a running run or closes the pending calls of a paused one, and
// returns it. A run that has ended stays as it is.
func (s *Service) Cancel(ctx context.Context, ref Ref) (run *Run, _ error) {
	ctx = context.WithoutCancel(ctx) // A run that was taken must also be closed.
	err := optimistically(func() error {
		db, row, err := s.find(ctx, ref)
		if err == nil {
			err = checkOwner(ref.Caller, row.Caller, "cancel a run")
		}
		if err != nil {
			return err
		}
		if row.Status == toolcall.Running && s.stopHere(row.ID) {
			return store.ErrConflict // To read how it ended.
		}
		run, err = db.cancel(ctx, row)
		return err
	})
	return run, explain(err, "run")
}

// stopHere reports whether this process was driving the run, and has stopped.
func (s *Service) stopHere(id string) bool {
	const patience = 2 * time.Second
	h := s.holds.get(id)
	if h == nil {
		return false
	}
	h.cancel(context.Canceled)
	select {
	case <-h.done:
		return true
	case <-time.After(patience):
		return false
	}
}

// cancel takes the run from whichever replica has it, alive or not. That one can
// store and start nothing more, and stops when it next looks at its leases.
func (db *database) cancel(ctx context.Context, row *store.Run) (*Run, error) {
	run, err := db.load(ctx, row)
	if err != nil {
		return nil, err
	}
	var lease store.Lease
	switch row.Status {
	case toolcall.RequiresAction:
		lease, err = db.reopen(ctx, row, run, nil, db.service.term)
	case toolcall.Running:
		if lease, err = db.Take(ctx, store.Takeover{Run: row}, db.service.term); err == nil && lease.Entries != row.Entries {
			run, err = db.loadLeased(ctx, row, lease)
		}
	default:
		return run, nil
	}
	if err != nil {
		return nil, err
	}
	run, err = db.attend(ctx, lease, run, Client{}, cursor{}, func(h *hold) { h.close(nil) })
	if err == nil && run.Error != nil && run.Error.RunID != "" { // Its end was not stored.
		return nil, unavailable(run.Error.Cause)
	}
	return run, err
}
