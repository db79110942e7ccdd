//go:build external

// Package faults puts the real binary under load and under faults, from outside.
// docs/reliability.md lists the promise that each test holds it to.
package faults

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"sync"
	"testing"
	"time"

	"toolchat/internal/testkit/running"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the traffic and the points of the faults")
	soakLength = flag.Duration("soak", 20*time.Second, "how long TestSoak sends traffic")
	soakRate   = flag.Int("rate", 150, "the most requests that TestSoak begins in a second")
	binary     = flag.String("binary", "", "the binary to test; by default it is built")
)

// patience is how long a test waits for what must happen. No check depends on it being short.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	if ledgerURL := os.Getenv(ledgerVariable); ledgerURL != "" {
		serveStdio(ledgerURL)
		return
	}
	// Some tests only wait for a timeout, and should not keep the others waiting.
	_ = flag.Set("test.parallel", "16")
	flag.Parse()
	if *binary == "" {
		dir, err := os.MkdirTemp("", "toolchat-faults")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		if *binary, err = running.Build(dir, "-ldflags=-s -w"); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var processors sync.Mutex

// heavy runs the test beside those that only wait, but beside no other heavy one.
func heavy(t *testing.T) {
	t.Parallel()
	processors.Lock()
	t.Cleanup(processors.Unlock)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// poll asks until check has no complaint, or else returns its last one.
func poll(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func await[T any](t *testing.T, what string, signal <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-signal:
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}

// tally counts by name, from any goroutine.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	return t.counts[name]
}

func (t *tally) of(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *tally) all() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

func (t *tally) String() string { return fmt.Sprint(t.all())[len("map"):] }
