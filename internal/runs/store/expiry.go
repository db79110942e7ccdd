package store

import (
	"context"
	"errors"
	"time"
)

// Overdue returns some of the runs that have waited for approval for longer than ttl.
func (s *Store) Overdue(ctx context.Context, ttl time.Duration) ([]*Run, error) {
	return all(s.read(ctx), scanRun, selectRuns+`runs WHERE paused_at <= {now} - $1 ORDER BY paused_at LIMIT 1000`, ttl.Milliseconds())
}

// Purge deletes what has been at rest for longer than retention, in short
// transactions. A conversation goes as a whole, once that holds for all its runs.
func (s *Store) Purge(ctx context.Context, retention time.Duration) error {
	return errors.Join(s.purgeRuns(ctx, retention), s.purgeConversations(ctx, retention))
}

func (s *Store) purgeRuns(ctx context.Context, retention time.Duration) error {
	const expired = `ended_at <= {now} - $1 AND conversation IS NULL`
	for ctx.Err() == nil {
		err := s.backend.write(ctx, func(db session) error {
			return db.swap(`DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE `+expired+` LIMIT $2) AND `+expired, retention.Milliseconds(), chunkSize)
		})
		if errors.Is(err, ErrConflict) {
			return nil // None is left.
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *Store) purgeConversations(ctx context.Context, retention time.Duration) error {
	for {
		expired, err := all(s.read(ctx), scanConversation, selectConversations+`c WHERE updated_at <= ({now} - $1) * 1000 AND NOT EXISTS (
			SELECT 1 FROM runs WHERE caller = c.caller AND conversation = c.id AND end_user = c.end_user AND (ended_at IS NULL OR ended_at > {now} - $1)
		) LIMIT $2`, retention.Milliseconds(), chunkSize)
		if len(expired) == 0 {
			return err
		}
		for _, conversation := range expired {
			if err := s.DeleteConversation(ctx, conversation); err != nil && !errors.Is(err, ErrConflict) {
				return err
			}
		}
	}
}
