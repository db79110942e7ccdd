package store

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/toolcall"
)

// The service's tests cover the store through the API. These reach what it cannot cause.

func create(t testing.TB, s *Store, id string) (Lease, error) {
	head := Head{Request: &plan.Request{Caller: "web"}, CreatedAt: time.Now()}
	return s.Create(t.Context(), &NewRun{ID: id, Journal: Journal{Head: head}}, time.Hour)
}

var invocation = toolcall.Invocation(chat.ToolCall{ID: "1", Name: "pay", Arguments: "{}"})

func TestAnAppendWhoseCommitWentUnconfirmedCanBeRepeated(t *testing.T) {
	s := openEmpty(t)
	lease, err := create(t, s, "run_1")
	for range 2 {
		err = errors.Join(err, s.Append(t.Context(), lease, Ending{}, invocation, toolcall.Entry{Started: "1"}))
	}
	run, readErr := s.Run(t.Context(), "run_1")
	if err != nil || readErr != nil || run.Entries != 2 {
		t.Fatalf("got %+v, %v, %v; want the two entries once", run, err, readErr)
	}

	if _, err := s.Take(t.Context(), Takeover{Run: run, Recovery: true}, time.Hour); !errors.Is(err, ErrConflict) {
		t.Errorf("a lease that holds was recovered: %v", err)
	}
	if _, err := s.Take(t.Context(), Takeover{Run: run}, time.Hour); err != nil {
		t.Fatal(err)
	}
	// The new holder takes the write for one that was in flight, so it must not start.
	if err := s.Append(t.Context(), lease, Ending{}, invocation, toolcall.Entry{Started: "1"}); !errors.Is(err, ErrConflict) {
		t.Errorf("a lost lease was told %v", err)
	}
}

func TestAnOldEpochRenewsAndReleasesNothing(t *testing.T) {
	s := openEmpty(t)
	old, err := create(t, s, "run_1")
	if err != nil {
		t.Fatal(err)
	}
	run := &Run{ID: old.RunID, Epoch: old.Epoch, Status: toolcall.Running}
	current, err := s.Take(t.Context(), Takeover{Run: run}, 0)
	for _, step := range []struct {
		err    func() error
		lapsed bool
	}{
		{func() error { return s.Renew(t.Context(), []Lease{old}, time.Hour) }, true},
		{func() error { return s.Renew(t.Context(), []Lease{current}, time.Hour) }, false},
		{func() error { return s.Release(t.Context(), old) }, false},
		{func() error { return s.Release(t.Context(), current) }, true},
	} {
		if err := errors.Join(err, step.err()); err != nil {
			t.Fatal(err)
		}
		if run, err := s.Run(t.Context(), old.RunID); err != nil || run.Lapsed != step.lapsed {
			t.Fatalf("got %+v, %v; want lapsed: %v", run, err, step.lapsed)
		}
	}
}

func TestAChangeThatFailsLeavesNothingAndSparesTheOthers(t *testing.T) {
	s := openEmpty(t)
	const count = 100
	var writers sync.WaitGroup
	for i := range count {
		writers.Go(func() {
			conversation := &Conversation{Owner: Owner{Caller: "web"}, ID: fmt.Sprint(i)}
			head := Head{Request: &plan.Request{Caller: "web", Conversation: conversation.ID}}
			run := &NewRun{ID: fmt.Sprint("run_", i), Key: Key{Name: fmt.Sprint(i / 2)}, Conversation: conversation, Journal: Journal{Head: head}}
			if _, err := s.Create(t.Context(), run, time.Hour); err != nil && !errors.Is(err, ErrConflict) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for _, table := range []string{"runs", "conversations", "journal"} {
		if rows, err := one(s.read(t.Context()), scalar[int], "SELECT COUNT(*) FROM "+table); rows != count/2 {
			t.Errorf("%s has %d rows (%v), want one for each key", table, rows, err)
		}
	}
}

// BenchmarkList reads a page from 100,000 runs, under each filter.
func BenchmarkList(b *testing.B) {
	s := openEmpty(b)
	err := s.backend.write(b.Context(), func(db session) error {
		return errors.Join(db.exec(`WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
			INSERT INTO runs (id, caller, end_user, conversation, turn, fingerprint, model, created_at, status)
			SELECT 'run_' || n, CASE WHEN n % 5000 = 0 THEN 'rare' ELSE 'web' END, 'user' || (n % 5000), 'c' || (n / 10), n, '', '', n,
				CASE WHEN n % 4999 = 0 THEN 'requires_action' ELSE 'completed' END FROM numbers`),
			db.exec(`INSERT INTO run_tools SELECT id, CASE WHEN turn % 4997 = 0 THEN 'rare' ELSE 'common' END, caller, created_at FROM runs`))
	})
	if _, onPostgres := s.backend.(*postgresBackend); onPostgres && err == nil {
		err = s.read(b.Context()).exec(`ANALYZE`) // As autovacuum would have by now.
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name   string
		page   Page
		filter RunFilter
	}{
		{name: "all"},
		{name: "last page", page: Page{After: Cursor{30, "run_30"}}},
		{name: "caller", page: Page{Callers: []string{"rare"}}},
		{name: "user", page: Page{User: "user7"}},
		{name: "rare status", filter: RunFilter{Status: "requires_action"}},
		{name: "common status", filter: RunFilter{Status: "completed"}},
		{name: "rare tool", filter: RunFilter{Tool: "rare"}},
		{name: "common tool", filter: RunFilter{Tool: "common"}},
		{name: "conversation", filter: RunFilter{Conversation: "c7"}},
		{name: "since", filter: RunFilter{Since: time.UnixMicro(99_990)}},
		{name: "rare tool since", filter: RunFilter{Tool: "rare", Since: time.UnixMicro(10)}},
		{name: "conversation since", filter: RunFilter{Conversation: "c7", Since: time.UnixMicro(10)}},
		{name: "all filters", page: Page{User: "user7"}, filter: RunFilter{Status: "completed", Tool: "common", Since: time.UnixMicro(10)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for c.page.Limit = 20; b.Loop(); {
				if runs, _, err := s.Runs(b.Context(), c.page, c.filter); len(runs) == 0 {
					b.Fatalf("nothing was listed: %v", err)
				}
			}
		})
	}
}
