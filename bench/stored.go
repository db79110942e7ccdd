package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"toolchat/bench/internal/script"
)

const (
	storeMember  = `"store":true,`
	storedTarget = 300 // Runs a second.
	storedCount  = 300
	// window is how many turns are averaged, since a database grows by whole pages.
	window = 50
	// growthTolerance allows for those pages.
	growthTolerance = 1.5
)

func (l *lab) stored(ctx context.Context) error {
	if err := l.storedRuns(ctx); err != nil {
		return err
	}
	return l.storedTurns(ctx)
}

// storedRuns is the small workload with every run kept in SQLite.
func (l *lab) storedRuns(ctx context.Context) error {
	s, err := l.start(ctx, toolchat, l.config(small.tools))
	if err != nil {
		return err
	}
	defer s.discard()
	rows := [][]string{{"Clients", "Runs a second", "CPU per run", "p50", "p99", "Peak memory"}}
	var all turns
	for _, clients := range []int{1, small.clients} {
		progress("stored: %d at once", clients)
		batch := small.load(s, max(clients, int(storedCount*l.Length)), storeMember, nil)
		batch.clients, all = clients, nil
		for range l.Rounds {
			t, err := s.measure(ctx, batch)
			if err != nil {
				return err
			}
			all = append(all, t)
		}
		rows = append(rows, []string{
			fmt.Sprint(clients), humanize.Comma(int64(all.perSecond())),
			duration(all.cpu()), duration(all.latency(0.5)), duration(all.latency(0.99)), size(all.peak()),
		})
	}
	if err := s.confirmStored(ctx); err != nil {
		return err
	}
	syncTime, err := timeSync(s.dir)
	if err != nil {
		return err
	}
	fmt.Print(section("stored", "The small workload with `store: true`, on SQLite. This disk takes "+duration(syncTime)+" to sync a page", rows),
		verdict(fmt.Sprintf("%d runs a second", storedTarget), all.perSecond() >= storedTarget))
	return s.saveProfiles(ctx, "stored", "cpu", "heap")
}

// confirmStored fails unless the server can list a finished run.
func (s *server) confirmStored(ctx context.Context) error {
	_, err := s.expecting("/v1/runs?limit=1", "", `"status":"completed"`)(ctx, 0)
	return err
}

// timeSync measures the least that a durable commit can take in dir.
func timeSync(dir string) (time.Duration, error) {
	file, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	times := make([]time.Duration, 50)
	for i := range times {
		began := time.Now()
		if _, err := file.Write(make([]byte, 4096)); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return quantile(times, 0.5), nil
}

// storedTurns follows one conversation to its thousandth turn.
func (l *lab) storedTurns(ctx context.Context) error {
	s, err := l.start(ctx, toolchat, l.config(small.tools))
	if err != nil {
		return err
	}
	defer s.discard()
	// New tables have empty pages, which would make the first turns look cheap.
	if err := fillRuns(ctx, s, 0, 500); err != nil {
		return err
	}
	rows := [][]string{{"Turns", "Stored per turn", "CPU per turn", "p50"}}
	var costs []int64
	done := 0
	for _, from := range []int{0, 100, 1000} {
		progress("stored: to turn %d", from+window)
		if from > done {
			if _, err := s.measure(ctx, s.laterTurns(done, from-done)); err != nil {
				return err
			}
		}
		before, err := s.storedBytes(ctx)
		if err != nil {
			return err
		}
		t, err := s.measure(ctx, s.laterTurns(from, window))
		if err == nil {
			err = s.saveProfiles(ctx, "stored-turns", "cpu", "heap")
		}
		if err != nil {
			return err
		}
		after, err := s.storedBytes(ctx)
		if err != nil {
			return err
		}
		done, costs = from+window, append(costs, (after-before)/window)
		rows = append(rows, []string{
			humanize.Comma(int64(from+1)) + " to " + humanize.Comma(int64(done)),
			size(costs[len(costs)-1]), duration(t.cpu), duration(quantile(t.latencies, 0.5)),
		})
	}
	fmt.Print("\nOne `conversation` of such turns, 5 messages each. The model and the client get the whole transcript every time.\n", table(rows),
		verdict("what a turn stores does not grow", float64(costs[len(costs)-1]) <= growthTolerance*float64(costs[0])))
	return nil
}

// laterTurns goes on with a conversation that has had done turns.
func (s *server) laterTurns(done, count int) load {
	const messagesPerTurn = 3 + callsPerRound
	tokens := script.Tokens(small.tokens)
	return load{count: count, clients: 1, request: func(ctx context.Context, i int) (timing, error) {
		return s.converse(ctx, conversation{
			Script:  &script.Script{Rounds: script.Products(done+i, 1, callsPerRound), Tokens: tokens},
			members: `"conversation":"long",`, remembered: (done + i) * messagesPerTurn,
		})
	}}
}

// storedBytes is the size of the data folder. It restarts the server, since
// SQLite folds its log into the database when it closes.
func (s *server) storedBytes(ctx context.Context) (int64, error) {
	s.halt()
	files, err := os.ReadDir(filepath.Join(s.dir, dataFolder))
	if err != nil {
		return 0, err
	}
	var total int64
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		total += info.Size()
	}
	return total, s.launch(ctx, nil)
}
