package runs

import (
	"context"
	"time"

	"toolchat/internal/problem"
	"toolchat/internal/toolcall"
)

// pollInterval is how often a run in another process is looked at.
const pollInterval = 150 * time.Millisecond

// Follow streams a run's events after lastEventID, and returns the run once it has ended or paused.
func (s *Service) Follow(ctx context.Context, ref Ref, lastEventID string, client Client) (*Run, error) {
	seen, err := parseCursor(lastEventID)
	if err != nil {
		return nil, err
	}
	db, row, err := s.find(ctx, ref)
	if err != nil {
		return nil, explain(err, "run")
	}
	run, err := db.follow(ctx, row.ID, newStream(client, row.ID, seen))
	return run, explain(err, "run")
}

// await follows a run for the client whose request began or repeated it. If the
// wait fails, it returns run as last known, with an error that says where to look.
func (db *database) await(ctx context.Context, run *Run, events *stream) (*Run, error) {
	ended, err := db.follow(ctx, run.ID, events)
	if err == nil {
		return ended, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx) // Whatever the query made of it.
	}
	failure := problem.From(explain(err, "run"))
	if !failure.Retryable {
		return nil, failure
	}
	run.Outcome = toolcall.Outcome{Status: toolcall.Running, Error: goesOn(failure, run.ID, run.keyed, "is stored and goes on")}
	return run, nil
}

func (db *database) follow(ctx context.Context, id string, events *stream) (*Run, error) {
	s := db.service
	for next := 1; ; {
		// Asked first, so that no change falls between reading and waiting.
		changed, released := s.holds.signals(id)
		row, err := db.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		if events != nil {
			next = max(next, events.seen.entry)
			entries, err := db.Entries(ctx, row, next)
			if err != nil {
				return nil, err
			}
			events.sendEntries(next, entries, false)
			events.sink.Flush()
			next += len(entries)
		}
		if row.Status != toolcall.Running {
			return db.load(ctx, row)
		}
		var poll <-chan time.Time
		if changed == nil {
			poll = time.After(pollInterval)
		}
		select {
		case <-changed:
		case <-released:
		case <-poll:
		case <-s.draining.Done():
			return nil, stopping()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
