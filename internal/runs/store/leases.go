package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolchat/internal/toolcall"
)

// Lease is the right to append to a run. It holds until somebody takes the run,
// which raises its epoch; its term only tells the others when they should.
type Lease struct {
	RunID string
	Epoch int64
	// Entries is the length of the journal.
	Entries int
}

// Takeover says on what conditions a run is taken.
type Takeover struct {
	// Run and Conversation are as they were read. A run that is running needs no Conversation.
	Run          *Run
	Conversation *Conversation
	// Recovery takes the run only if its lease has lapsed, and counts that.
	Recovery bool
	// Entries are appended in the same transaction.
	Entries []toolcall.Entry
}

// Take makes a run running and leases it for term, or returns ErrConflict if it
// has changed. With a term of 0 the run is left for the queue.
func (s *Store) Take(ctx context.Context, takeover Takeover, term time.Duration) (Lease, error) {
	batch, err := newBatch(takeover.Entries, false)
	if err != nil {
		return Lease{}, err
	}
	run := takeover.Run
	lease := Lease{RunID: run.ID, Epoch: run.Epoch + 1}
	err = s.backend.write(ctx, func(db session) error {
		if err := takeover.Conversation.advance(db); err != nil {
			return err
		}
		lease.Entries, err = one(db, scalar[int], `UPDATE runs
			SET epoch = epoch + 1, lease_until = {now} + $4, queued_at = 0, recoveries = CASE WHEN $5 THEN recoveries + 1 ELSE 0 END,
				status = 'running', stop_reason = '', pending = NULL, dropped = FALSE, paused_at = NULL, ended_at = NULL
			WHERE id = $1 AND epoch = $2 AND status = $3 AND (NOT $5 OR lease_until <= {now}) RETURNING entries`,
			run.ID, run.Epoch, string(run.Status), term.Milliseconds(), takeover.Recovery)
		if errors.Is(err, ErrNotFound) {
			return ErrConflict
		} else if err != nil {
			return err
		}
		return batch.append(db, lease)
	})
	lease.Entries += len(takeover.Entries)
	return lease, err
}

// Release ends a lease, so that another process goes on with the run at once.
func (s *Store) Release(ctx context.Context, lease Lease) error {
	return s.backend.write(ctx, func(db session) error {
		return db.exec(`UPDATE runs SET epoch = epoch + 1, lease_until = 0, queued_at = 0, recoveries = 0
			WHERE id = $1 AND epoch = $2 AND lease_until IS NOT NULL`, lease.RunID, lease.Epoch)
	})
}

// Renew makes the leases that still hold last for term from now.
func (s *Store) Renew(ctx context.Context, leases []Lease, term time.Duration) error {
	for chunk := range slices.Chunk(leases, chunkSize) {
		list, ids := idList(chunk)
		epochs := make([]string, len(chunk))
		for i, lease := range chunk {
			epochs[i] = fmt.Sprintf("($%d, %d)", i+1, lease.Epoch)
		}
		query := fmt.Sprintf(`UPDATE runs SET lease_until = {now} + %d WHERE id IN (%s) AND lease_until IS NOT NULL AND (id, epoch) IN (VALUES %s)`,
			term.Milliseconds(), list, strings.Join(epochs, ", "))
		if err := s.backend.write(ctx, func(db session) error { return db.exec(query, ids...) }); err != nil {
			return err
		}
	}
	return nil
}

// Epochs returns the present epoch of each lease's run, by id. A deleted run has none.
func (s *Store) Epochs(ctx context.Context, leases []Lease) (map[string]int64, error) {
	epochs := make(map[string]int64, len(leases))
	scan := func(rows *sql.Rows) (lease Lease, err error) {
		err = rows.Scan(&lease.RunID, &lease.Epoch)
		return lease, err
	}
	for chunk := range slices.Chunk(leases, chunkSize) {
		list, ids := idList(chunk)
		found, err := all(s.read(ctx), scan, `SELECT id, epoch FROM runs WHERE id IN (`+list+`)`, ids...)
		if err != nil {
			return nil, err
		}
		for _, lease := range found {
			epochs[lease.RunID] = lease.Epoch
		}
	}
	return epochs, nil
}

// chunkSize keeps a statement's parameters few and its locks brief.
const chunkSize = 100

func idList(leases []Lease) (placeholders string, ids []any) {
	marks := make([]string, len(leases))
	for i, lease := range leases {
		marks[i], ids = fmt.Sprintf("$%d", i+1), append(ids, lease.RunID)
	}
	return strings.Join(marks, ", "), ids
}

// MarkLapsed returns the ids of runs whose lease has lapsed, for the queue. It
// returns each again if nobody has taken it after the given time.
func (s *Store) MarkLapsed(ctx context.Context, again time.Duration) (ids []string, err error) {
	const lapsed = `lease_until <= {now} AND queued_at <= {now} - $1`
	// Looking first spares an idle database the writes.
	if ids, err = all(s.read(ctx), scalar[string], `SELECT id FROM runs WHERE `+lapsed+` LIMIT 1`, again.Milliseconds()); len(ids) == 0 {
		return nil, err
	}
	err = s.backend.write(ctx, func(db session) error {
		ids, err = all(db, scalar[string], `UPDATE runs SET queued_at = {now}
			WHERE id IN (SELECT id FROM runs WHERE `+lapsed+` LIMIT 1000) AND `+lapsed+` RETURNING id`, again.Milliseconds())
		return err
	})
	return ids, err
}
