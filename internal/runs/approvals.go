package runs

import (
	"context"
	"errors"
	"time"

	"toolchat/internal/problem"
	"toolchat/internal/registry"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// CheckDecider returns the name of the key that owns the run, if ref's caller may decide its approvals.
func (s *Service) CheckDecider(ctx context.Context, ref Ref) (owner string, _ error) {
	_, row, err := s.findToDecide(ctx, ref)
	if err != nil {
		return "", explain(err, "run")
	}
	return row.Caller, nil
}

func (s *Service) findToDecide(ctx context.Context, ref Ref) (*database, *store.Run, error) {
	db, row, err := s.find(ctx, ref)
	if err == nil && !ref.Caller.MayDecide(row.Caller) {
		err = problem.New(problem.Forbidden, "Only a key that oversees %q may decide the approvals of its runs.", row.Caller)
	}
	return db, row, err
}

// Decide records decisions, which count once, and goes on with the run.
func (s *Service) Decide(ctx context.Context, ref Ref, decisions []toolcall.Decision, requestID string, client Client) (*Run, error) {
	var next func() (*Run, error)
	err := optimistically(func() error {
		db, row, err := s.findToDecide(ctx, ref)
		if err != nil {
			return err
		}
		if row.PausedFor > s.limits().ApprovalTTL {
			return problem.New(problem.RunConflict, "The approvals have expired, which counts as a denial.")
		}
		run, lease, err := db.decide(ctx, row, decisions, s.term)
		if err != nil {
			return err
		}
		run.Request.RequestID = requestID
		next = func() (*Run, error) {
			return db.attend(ctx, lease, run, client, cursor{entry: lease.Entries + 1}, (*hold).resume)
		}
		return nil
	})
	if err != nil {
		return nil, explain(err, "run")
	}
	return next()
}

func (db *database) decide(ctx context.Context, row *store.Run, decisions []toolcall.Decision, term time.Duration) (*Run, store.Lease, error) {
	run, err := db.load(ctx, row)
	if err != nil {
		return nil, store.Lease{}, err
	}
	entries, err := run.Decide(decisions)
	if err != nil {
		return nil, store.Lease{}, err
	}
	lease, err := db.reopen(ctx, row, run, entries, term)
	return run, lease, err
}

// expiredBy is the decided_by of an approval that nobody decided.
const expiredBy = "_expired"

// expireApprovals denies the calls that have waited too long, and leaves their runs for the queue.
func (db *database) expireApprovals(ctx context.Context, ttl time.Duration) error {
	overdue, err := db.Overdue(ctx, ttl)
	failures := []error{err}
	for _, row := range overdue {
		denial := registry.Approval{DecidedBy: expiredBy, DecidedAt: time.Now().UTC().Truncate(time.Millisecond), Reason: "The approval expired: nobody decided in time."}
		var decisions []toolcall.Decision
		for _, pending := range row.Pending {
			if pending.Kind == toolcall.PendingApproval {
				decisions = append(decisions, toolcall.Decision{ToolCallID: pending.ToolCallID, Approval: denial})
			}
		}
		if _, _, err := db.decide(ctx, row, decisions, 0); !errors.Is(err, store.ErrConflict) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
