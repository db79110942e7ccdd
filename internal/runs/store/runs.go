package store

import (
	"context"
	"database/sql"
	"time"

	"toolchat/internal/toolcall"
)

// Owner is whom a run, a key or a conversation belongs to.
type Owner struct{ Caller, User string }

// Key is an idempotency key and the digest of the request that first carried it.
type Key struct{ Name, Fingerprint string }

// Run is what is known of a run without reading its journal.
type Run struct {
	Owner
	ID           string
	Conversation string
	// Turn orders the runs of a conversation.
	Turn       int
	Key        Key
	Model      string
	CreatedAt  time.Time
	Status     toolcall.Status
	StopReason toolcall.StopReason
	Pending    []toolcall.Pending
	// Entries is the length of the journal.
	Entries int
	// Dropped marks a failed turn that its conversation leaves out.
	Dropped bool
	Epoch   int64
	// Recoveries counts the takeovers since the last entry.
	Recoveries int
	// Lapsed says that the run is running, yet nobody holds its lease.
	Lapsed bool
	// PausedFor is how long the run has waited for approval.
	PausedFor time.Duration
}

const selectRuns = `SELECT id, caller, end_user, COALESCE(conversation, ''), turn, COALESCE(idempotency_key, ''), fingerprint,
	model, created_at, status, stop_reason, pending, entries, dropped, epoch, recoveries,
	COALESCE(lease_until <= {now}, FALSE), COALESCE({now} - paused_at, 0) FROM `

func scanRun(rows *sql.Rows) (*Run, error) {
	var (
		r               Run
		created, paused int64
		pending         []byte
	)
	err := rows.Scan(&r.ID, &r.Caller, &r.User, &r.Conversation, &r.Turn, &r.Key.Name, &r.Key.Fingerprint,
		&r.Model, &created, &r.Status, &r.StopReason, &pending, &r.Entries, &r.Dropped, &r.Epoch, &r.Recoveries, &r.Lapsed, &paused)
	r.CreatedAt, r.PausedFor = time.UnixMicro(created), time.Duration(paused)*time.Millisecond
	if err == nil && len(pending) > 0 {
		err = decode(pending, &r.Pending)
	}
	return &r, err
}

// Run returns the run with that id.
func (s *Store) Run(ctx context.Context, id string) (*Run, error) {
	return one(s.read(ctx), scanRun, selectRuns+`runs WHERE id = $1`, id)
}

// RunByKey returns the run that owner began with that idempotency key.
func (s *Store) RunByKey(ctx context.Context, owner Owner, key string) (*Run, error) {
	return one(s.read(ctx), scanRun, selectRuns+`runs WHERE caller = $1 AND end_user = $2 AND idempotency_key = $3`, owner.Caller, owner.User, key)
}

// NewRun is a run to be stored.
type NewRun struct {
	ID   string
	Key  Key
	Turn int
	// Conversation is as it was read, or nil for a run outside one.
	Conversation *Conversation
	Journal
}

// Create stores a run and leases it for term, unless its entries end it. It
// returns ErrConflict if the key is taken or the conversation has changed.
func (s *Store) Create(ctx context.Context, run *NewRun, term time.Duration) (Lease, error) {
	head, err := encode(&run.Head)
	if err != nil {
		return Lease{}, err
	}
	batch, err := newBatch(run.Entries, false)
	if err != nil {
		return Lease{}, err
	}
	lease, request := Lease{RunID: run.ID, Epoch: 1}, run.Request
	err = s.backend.write(ctx, func(db session) error {
		if err := run.Conversation.advance(db); err != nil {
			return err
		}
		err := db.swap(`INSERT INTO runs (id, caller, end_user, conversation, turn, idempotency_key, fingerprint, model, created_at, lease_until)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, {now} + $10) ON CONFLICT DO NOTHING`,
			run.ID, request.Caller, request.User, orNull(request.Conversation), run.Turn, orNull(run.Key.Name), run.Key.Fingerprint,
			storable(request.Model), run.CreatedAt.UnixMicro(), term.Milliseconds())
		if err != nil {
			return err
		}
		if err := db.exec(insertJournal, run.ID, 0, head); err != nil {
			return err
		}
		return batch.append(db, lease)
	})
	lease.Entries = len(run.Entries)
	return lease, err
}

// DeleteRun deletes a run that is neither running nor part of a conversation, or returns ErrConflict.
func (s *Store) DeleteRun(ctx context.Context, id string) error {
	return s.backend.write(ctx, func(db session) error {
		return db.swap(`DELETE FROM runs WHERE id = $1 AND lease_until IS NULL AND conversation IS NULL`, id)
	})
}
