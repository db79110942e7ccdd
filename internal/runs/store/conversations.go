package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"
)

// Conversation names a series of runs. Its transcript is in their journals.
type Conversation struct {
	Owner
	ID                   string
	Title                string
	CreatedAt, UpdatedAt time.Time

	// version is 0 for a conversation that is not stored yet.
	version int64
}

const (
	selectConversations = `SELECT caller, end_user, id, title, version, created_at, updated_at FROM conversations `
	isConversation      = `caller = $1 AND end_user = $2 AND id = $3`
	inConversation      = `caller = $1 AND end_user = $2 AND conversation = $3`
)

func scanConversation(rows *sql.Rows) (*Conversation, error) {
	var c Conversation
	var created, updated int64
	err := rows.Scan(&c.Caller, &c.User, &c.ID, &c.Title, &c.version, &created, &updated)
	c.CreatedAt, c.UpdatedAt = time.UnixMicro(created), time.UnixMicro(updated)
	return &c, err
}

// Conversation returns owner's conversation with that id.
func (s *Store) Conversation(ctx context.Context, owner Owner, id string) (*Conversation, error) {
	return one(s.read(ctx), scanConversation, selectConversations+`WHERE `+isConversation, owner.Caller, owner.User, id)
}

// Turns returns the conversation's runs in order.
func (s *Store) Turns(ctx context.Context, c *Conversation) ([]*Run, error) {
	return all(s.read(ctx), scanRun, selectRuns+`runs WHERE `+inConversation+` ORDER BY turn`, c.Caller, c.User, c.ID)
}

// Journals returns the journals of some of the conversation's turns, as they were when those were read.
func (s *Store) Journals(ctx context.Context, c *Conversation, turns []*Run) ([]*Journal, error) {
	if len(turns) == 0 {
		return nil, nil
	}
	records, err := all(s.read(ctx), scanRecord, `SELECT run_id, position, body FROM runs JOIN journal ON run_id = id
		WHERE `+inConversation+` AND turn <= $4`, c.Caller, c.User, c.ID, turns[len(turns)-1].Turn)
	if err != nil {
		return nil, err
	}
	return assemble(turns, records)
}

// advance returns ErrConflict unless c is as it was read, and makes every other
// reading of it stale. A nil c stands for a run outside any conversation.
func (c *Conversation) advance(db session) error {
	if c == nil {
		return nil
	}
	// A counter would repeat itself after the conversation is deleted and begun anew.
	args := []any{c.Caller, c.User, c.ID, storable(c.Title), rand.Int64() | 1, time.Now().UnixMicro()}
	if c.version == 0 {
		return db.swap(`INSERT INTO conversations (caller, end_user, id, title, version, created_at, updated_at)
			VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING`, args...)
	}
	return db.swap(`UPDATE conversations SET title = $4, version = $5, updated_at = $6 WHERE `+isConversation+` AND version = $7`,
		append(args, c.version)...)
}

// DeleteConversation deletes c with its runs, or returns ErrConflict if one has started since c was read.
func (s *Store) DeleteConversation(ctx context.Context, c *Conversation) error {
	return s.backend.write(ctx, func(db session) error {
		if err := db.swap(`DELETE FROM conversations WHERE `+isConversation+` AND version = $4`, c.Caller, c.User, c.ID, c.version); err != nil {
			return err
		}
		return db.exec(`DELETE FROM runs WHERE `+inConversation, c.Caller, c.User, c.ID)
	})
}
