package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/toolcall"
)

// Journal is all that there is to know of a run.
type Journal struct {
	Head
	Entries []toolcall.Entry
}

// Head is how a run began. It is stored as JSON, so a change here is a change to the format.
type Head struct {
	Request *plan.Request `json:"request"`
	// Input is the request's messages: in a conversation, only the new ones.
	Input     []chat.Message `json:"input"`
	CreatedAt time.Time      `json:"created_at"`
	// After is where the conversation stood.
	After Position `json:"after,omitzero"`
}

// Position is a point in a run's journal.
type Position struct {
	RunID   string `json:"run_id"`
	Entries int    `json:"entries"`
}

// ErrDamaged stands in for a decoder's error, which may quote a message.
var ErrDamaged = errors.New("a stored record cannot be read")

// What was accepted once comes back as it was.
var verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func encode(value any) ([]byte, error) { return json.Marshal(value, verbatim) }

func decode(body []byte, target any) error {
	if json.Unmarshal(body, target, verbatim) != nil {
		return ErrDamaged
	}
	return nil
}

const insertJournal = `INSERT INTO journal (run_id, position, body) VALUES ($1, $2, $3)`

// batch is entries that are ready for a transaction, so that none waits on encoding.
type batch struct {
	bodies [][]byte
	tools  []string
	model  string
	// end is set if the last entry is an End.
	end             *toolcall.Outcome
	pending         []byte
	paused, dropped bool
}

func newBatch(entries []toolcall.Entry, dropped bool) (*batch, error) {
	b := &batch{dropped: dropped}
	for i := range entries {
		body, err := encode(&entries[i])
		if err != nil {
			return nil, err
		}
		b.bodies, b.end = append(b.bodies, body), entries[i].End
		if reply := entries[i].Reply; reply != nil {
			b.noteReply(reply)
		}
	}
	slices.Sort(b.tools)
	b.tools = slices.Compact(b.tools)
	if b.end == nil || len(b.end.Pending) == 0 {
		return b, nil
	}
	var err error
	b.paused = (&toolcall.Run{Outcome: *b.end}).AwaitsApproval()
	b.pending, err = encode(b.end.Pending)
	return b, err
}

func (b *batch) noteReply(reply *toolcall.Reply) {
	b.model = storable(reply.Step.Model)
	if reply.Message != nil {
		for _, call := range reply.Message.ToolCalls {
			b.tools = append(b.tools, call.Name)
		}
	}
}

// append returns ErrConflict unless the lease holds and the journal is as long as it says.
func (b *batch) append(db session, lease Lease) error {
	if len(b.bodies) == 0 {
		return nil
	}
	update, args := `UPDATE runs SET entries = $4, recoveries = 0, model = COALESCE($5, model)`,
		[]any{lease.RunID, lease.Epoch, lease.Entries, lease.Entries + len(b.bodies), orNull(b.model)}
	if b.end != nil {
		update += `, status = $6, stop_reason = $7, pending = $8, dropped = $9, lease_until = NULL,
			paused_at = CASE WHEN $10 THEN {now} END, ended_at = CASE WHEN NOT $10 THEN {now} END`
		args = append(args, string(b.end.Status), string(b.end.StopReason), b.pending, b.dropped, b.paused)
	}
	if err := db.swap(update+` WHERE id = $1 AND epoch = $2 AND entries = $3`, args...); err != nil {
		return err
	}
	for i, body := range b.bodies {
		if err := db.exec(insertJournal, lease.RunID, lease.Entries+1+i, body); err != nil {
			return err
		}
	}
	for _, tool := range b.tools {
		err := db.exec(`INSERT INTO run_tools (run_id, tool, run_caller, run_created_at)
			SELECT id, $2, caller, created_at FROM runs WHERE id = $1 ON CONFLICT DO NOTHING`, lease.RunID, tool)
		if err != nil {
			return err
		}
	}
	return nil
}

// Ending says what the End of a turn does to its conversation.
type Ending struct {
	// Dropped leaves the turn out.
	Dropped bool
	// Follows is the turn before. If that waited for the client's calls, it is now complete.
	Follows string
}

// Append adds entries to the run's journal, or returns ErrConflict if the lease
// has passed to somebody else. After any other error it is safe to call again.
func (s *Store) Append(ctx context.Context, lease Lease, ending Ending, entries ...toolcall.Entry) error {
	batch, err := newBatch(entries, ending.Dropped)
	if err != nil {
		return err
	}
	return s.backend.write(ctx, func(db session) error {
		err := batch.append(db, lease)
		if errors.Is(err, ErrConflict) {
			return checkAppended(db, lease, len(entries))
		}
		if err != nil || batch.end == nil || ending.Dropped || ending.Follows == "" {
			return err
		}
		return db.exec(`UPDATE runs SET status = 'completed', pending = NULL WHERE id = $1 AND status = 'requires_action'`, ending.Follows)
	})
}

// checkAppended finds the entries of an earlier try, whose commit went unconfirmed.
func checkAppended(db session, lease Lease, count int) error {
	_, err := one(db, scalar[string], `SELECT id FROM runs WHERE id = $1 AND epoch = $2 AND entries = $3`, lease.RunID, lease.Epoch, lease.Entries+count)
	if errors.Is(err, ErrNotFound) {
		return ErrConflict
	}
	return err
}

type record struct {
	runID    string
	position int
	body     []byte
}

func scanRecord(rows *sql.Rows) (r record, err error) {
	err = rows.Scan(&r.runID, &r.position, &r.body)
	return r, err
}

// Journal returns run's journal as it was when run was read.
func (s *Store) Journal(ctx context.Context, run *Run) (*Journal, error) {
	records, err := s.records(ctx, run, 0)
	if err != nil {
		return nil, err
	}
	journals, err := assemble([]*Run{run}, records)
	if err != nil {
		return nil, err
	}
	return journals[0], nil
}

// Entries returns run's entries from position first on. They count from 1.
func (s *Store) Entries(ctx context.Context, run *Run, first int) ([]toolcall.Entry, error) {
	if first > run.Entries {
		return nil, nil
	}
	records, err := s.records(ctx, run, first)
	entries := make([]toolcall.Entry, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = decode(records[i].body, &entries[i])
	}
	return entries, err
}

func (s *Store) records(ctx context.Context, run *Run, first int) ([]record, error) {
	return all(s.read(ctx), scanRecord,
		`SELECT run_id, position, body FROM journal WHERE run_id = $1 AND position BETWEEN $2 AND $3 ORDER BY position`, run.ID, first, run.Entries)
}

// assemble returns a journal for each run, from records in any order. It ignores
// what is newer than runs, and returns ErrNotFound if one has been deleted since.
func assemble(runs []*Run, records []record) ([]*Journal, error) {
	journals, byID, missing := make([]*Journal, len(runs)), make(map[string]*Journal, len(runs)), 0
	for i, run := range runs {
		journals[i] = &Journal{Entries: make([]toolcall.Entry, run.Entries)}
		byID[run.ID], missing = journals[i], missing+1+run.Entries
	}
	for _, record := range records {
		journal := byID[record.runID]
		if journal == nil || record.position > len(journal.Entries) {
			continue
		}
		var target any = &journal.Head
		if record.position > 0 {
			target = &journal.Entries[record.position-1]
		}
		if err := decode(record.body, target); err != nil {
			return nil, err
		}
		missing--
	}
	if missing > 0 {
		return nil, ErrNotFound
	}
	return journals, nil
}
