package runs

import (
	"context"
	"errors"
	"slices"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// Order is a request for a stored run.
type Order struct {
	Request *plan.Request
	// Messages are legal by themselves, unless they continue a conversation.
	Messages []chat.Message
	// Entries begin the journal: the call of an invocation.
	Entries []toolcall.Entry
	Key     store.Key
	// Snapshot is held by the client.
	Snapshot *plan.Snapshot
}

// Client is how the sender of a request waits for its run. The zero value blocks.
type Client struct {
	// Detach, if set, puts the run in the background. It is called before the
	// request ends, and hands over what that holds until release is called.
	Detach func() (release func())
	// Stream, if set, is called once the run is certain, and gets its events.
	Stream func(runID string) toolcall.Sink
}

// Begin stores and runs an order, or joins, replays or resumes the run that has
// its key. The end of ctx ends the wait, not the run.
func (s *Service) Begin(ctx context.Context, order *Order, client Client) (run *Run, _ error) {
	db, err := s.open()
	if err != nil {
		return nil, explain(err, "run")
	}
	var next func() (*Run, error)
	err = optimistically(func() error {
		if next, err = db.repeat(ctx, order, client); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if next, err = db.create(ctx, order, client); err != nil && order.Key.Name != "" {
			// What stands in the way may be this very request, sent twice at once.
			if _, missing := db.RunByKey(ctx, ownerOf(order.Request), order.Key.Name); missing == nil {
				return store.ErrConflict
			}
		}
		return err
	})
	if err == nil {
		run, err = next()
	}
	return run, explain(err, "run")
}

func ownerOf(request *plan.Request) store.Owner {
	return store.Owner{Caller: request.Caller, User: request.User}
}

// create stores a new run, and returns what drives it.
func (db *database) create(ctx context.Context, order *Order, client Client) (func() (*Run, error), error) {
	request := order.Request
	task, err := order.Snapshot.Task(ctx, request)
	if err != nil {
		return nil, err
	}
	fresh := toolcall.NewRun(request.Model, nil)
	record := &store.NewRun{ID: fresh.ID, Key: order.Key}
	record.Journal = store.Journal{Head: store.Head{Request: request, Input: order.Messages, CreatedAt: fresh.CreatedAt}, Entries: order.Entries}
	var earlier []chat.Message
	if request.Conversation != "" {
		if earlier, err = db.nextTurn(ctx, record); err != nil {
			return nil, err
		}
	}
	lease, err := db.Create(ctx, record, db.service.term)
	if errors.Is(err, store.ErrUncertain) {
		return nil, goesOn(unavailable(err), record.ID, order.Key.Name != "", "may have been stored, and if so will go on")
	} else if err != nil {
		return nil, err
	}
	run := restore(record.ID, order.Key, &record.Journal, earlier)
	return func() (*Run, error) {
		return db.attend(ctx, lease, run, client, cursor{}, func(h *hold) { h.drive(task) })
	}, nil
}

// repeat returns what answers an order whose key is known, or store.ErrNotFound.
func (db *database) repeat(ctx context.Context, order *Order, client Client) (func() (*Run, error), error) {
	if order.Key.Name == "" {
		return nil, store.ErrNotFound
	}
	row, err := db.RunByKey(ctx, ownerOf(order.Request), order.Key.Name)
	if err != nil {
		return nil, err
	}
	if row.Key != order.Key {
		return nil, problem.At(problem.IdempotencyMismatch, "Idempotency-Key", "this key came with another request before; use a new key for a new request")
	}
	run, err := db.load(ctx, row)
	if err != nil {
		return nil, err
	}
	run.Request.Header, run.Request.RequestID = order.Request.Header, order.Request.RequestID
	if run.Status == toolcall.Running || run.AwaitsApproval() {
		db.service.headers.remember(run.ID, order.Request.Header)
	}
	if run.Error == nil || !run.Error.Retryable {
		return func() (*Run, error) { return db.join(ctx, run, client) }, nil
	}
	lease, err := db.reopen(ctx, row, run, nil, db.service.term)
	return func() (*Run, error) { return db.attend(ctx, lease, run, client, cursor{}, (*hold).resume) }, err
}

// join waits for a run that somebody else drives, or has driven.
func (db *database) join(ctx context.Context, run *Run, client Client) (*Run, error) {
	if client.Detach != nil || client.Stream == nil && run.Status != toolcall.Running {
		return run, nil
	}
	return db.await(ctx, run, newStream(client, run.ID, cursor{}))
}

// reopen takes a run that is not running, with entries, and brings run up to date.
func (db *database) reopen(ctx context.Context, row *store.Run, run *Run, entries []toolcall.Entry, term time.Duration) (store.Lease, error) {
	conversation, err := db.checkLatest(ctx, row, run.after)
	if err != nil {
		return store.Lease{}, err
	}
	lease, err := db.Take(ctx, store.Takeover{Run: row, Conversation: conversation, Entries: entries}, term)
	run.Apply(entries...)
	run.Outcome = toolcall.Outcome{Status: toolcall.Running}
	return lease, err
}

// Keep stores a plain run that has paused for approval. If it cannot, nobody
// could ever approve, so it closes the run's calls and fails it.
func (s *Service) Keep(ctx context.Context, task *toolcall.Task, run *toolcall.Run, request *plan.Request, input []chat.Message) {
	db, err := s.open()
	if err == nil {
		s.headers.remember(run.ID, request.Header)
		journal := store.Journal{Head: store.Head{Request: request, Input: input, CreatedAt: run.CreatedAt}, Entries: run.Entries}
		_, err = db.Create(ctx, &store.NewRun{ID: run.ID, Journal: journal}, 0)
	}
	if err != nil {
		task.Close(context.WithoutCancel(ctx), run, unavailable(err))
	}
}

// goesOn tells a client that its run is not over, although its request has failed.
// Without a key, a repeat of the request would be a second run.
func goesOn(failure *problem.Error, runID string, keyed bool, fate string) *problem.Error {
	told := *failure
	told.RunID, told.Retryable = runID, keyed
	told.Detail += " The run " + fate + "; see GET /v1/runs/" + runID + "."
	if !keyed {
		told.RetryAfter = 0
	}
	return &told
}

// leavesNoTrace reports whether a turn that ends so is left out of its
// conversation, so that the client can send it again.
func leavesNoTrace(run *Run, end *toolcall.Outcome) bool {
	decided := func(entry toolcall.Entry) bool { return entry.Decision != nil }
	return run.Request.Conversation != "" && end.Status == toolcall.Failed && !run.Wrote() && !slices.ContainsFunc(run.Entries, decided)
}
