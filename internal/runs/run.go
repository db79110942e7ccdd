package runs

import (
	"context"
	"errors"
	"slices"

	"toolchat/internal/access"
	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// Run is a run with the request that began it.
type Run struct {
	*toolcall.Run
	Request *plan.Request

	// after is where its conversation stood when it began.
	after store.Position
	keyed bool
}

// Ref is a caller's way to name a run.
type Ref struct {
	ID     string
	Caller *access.Caller
	// User, if set, must be the run's.
	User string
}

// find treats a run that is not the caller's to see as one that does not exist.
func (s *Service) find(ctx context.Context, ref Ref) (*database, *store.Run, error) {
	db, err := s.existing()
	if err != nil {
		return nil, nil, err
	}
	row, err := db.Run(ctx, ref.ID)
	if err == nil && (!ref.Caller.Sees(row.Caller) || ref.User != "" && ref.User != row.User) {
		err = store.ErrNotFound
	}
	return db, row, err
}

// checkOwner refuses an overseer, who may read and decide and no more.
func checkOwner(caller *access.Caller, owner, action string) error {
	if caller.Name != owner && !caller.SeesAll() {
		return problem.New(problem.Forbidden, "Only the key that began it may %s.", action)
	}
	return nil
}

// Get returns a run as it stands.
func (s *Service) Get(ctx context.Context, ref Ref) (*Run, error) {
	db, row, err := s.find(ctx, ref)
	if err != nil {
		return nil, explain(err, "run")
	}
	run, err := db.load(ctx, row)
	return run, explain(err, "run")
}

// load restores a run from its journal and, in a conversation, those before it.
func (db *database) load(ctx context.Context, row *store.Run) (*Run, error) {
	journal, err := db.Journal(ctx, row)
	if err != nil {
		return nil, err
	}
	earlier, err := db.messagesUpTo(ctx, row, journal.After)
	if err != nil {
		return nil, err
	}
	run := restore(row.ID, row.Key, journal, earlier)
	// Being taken up again, or having its calls answered by the next turn, leaves no entry.
	if row.Status == toolcall.Running {
		run.Outcome = toolcall.Outcome{Status: toolcall.Running}
	} else if row.Status != run.Status {
		run.Status, run.Pending = row.Status, nil
	}
	return run, nil
}

func restore(id string, key store.Key, journal *store.Journal, earlier []chat.Message) *Run {
	request := journal.Request
	return &Run{
		Run:     toolcall.Restore(id, request.Model, journal.CreatedAt, slices.Concat(earlier, journal.Input), journal.Entries),
		Request: request, after: journal.After, keyed: key.Name != "",
	}
}

// Delete deletes a run that is at rest or paused.
func (s *Service) Delete(ctx context.Context, ref Ref) error {
	return explain(optimistically(func() error {
		db, row, err := s.find(ctx, ref)
		if err == nil {
			err = checkOwner(ref.Caller, row.Caller, "delete a run")
		}
		switch {
		case err != nil:
			return err
		case row.Conversation != "":
			return problem.New(problem.RunConflict, "The run is part of a conversation, whose later turns build on it. Delete the conversation.")
		case row.Status == toolcall.Running:
			return problem.New(problem.RunConflict, "The run is running. Cancel it first.")
		}
		s.headers.forget(row.ID)
		return db.DeleteRun(ctx, row.ID)
	}), "run")
}

// List returns a page of runs, and the cursor of the next if there is one.
func (s *Service) List(ctx context.Context, page store.Page, filter store.RunFilter) ([]*store.Run, *store.Cursor, error) {
	return list(s, func(db *database) ([]*store.Run, *store.Cursor, error) { return db.Runs(ctx, page, filter) })
}

func list[T any](s *Service, read func(*database) ([]T, *store.Cursor, error)) (items []T, next *store.Cursor, _ error) {
	db, err := s.existing()
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil, nil
	}
	if err == nil {
		items, next, err = read(db)
	}
	return items, next, explain(err, "list")
}
