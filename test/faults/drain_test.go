//go:build external

package faults

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestSIGTERMUnderLoadDropsNoRequest(t *testing.T) {
	heavy(t)
	const stops, clients, warmUp = 5, 48, 300
	w := newWorld(t, passBy)
	var outcomes tally
	for round := range stops {
		s := start(t, w.config())
		var sent atomic.Int64
		var load sync.WaitGroup
		busy := make(chan struct{})
		next := func() *script {
			n := sent.Add(1)
			if n == warmUp {
				close(busy)
			}
			return newScript(fmt.Sprintf("r%dn%d", round, n), "write")
		}
		for i := range clients {
			load.Go(func() { sendUntilRefused(s, i%2 == 0, i%4 < 2, next, &outcomes) })
		}
		await(t, "load", busy)
		s.signal(syscall.SIGTERM)
		if code := s.Wait(); code != 0 {
			t.Errorf("the exit code is %d", code)
		}
		load.Wait()
	}
	t.Log(&outcomes)
	if len(outcomes.all()) != 1 || outcomes.of("answered") != w.arrivals.of("write") {
		t.Errorf("want an answer to each request, and as many answers as the %d writes", w.arrivals.of("write"))
	}
}

func sendUntilRefused(s *service, keepAlive, stream bool, next func() *script, outcomes *tally) {
	for {
		l, err := s.dial()
		if err != nil {
			if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ECONNRESET) {
				outcomes.add(err.Error())
			}
			return
		}
		for open, kind := true, "new"; open; kind = "kept" {
			script := next()
			_ = l.send(script.request("stream", stream)) // If this fails, so does receive.
			var got reply
			if got, open = l.receive(); got.answers(script) {
				outcomes.add("answered")
			} else {
				outcomes.add(fmt.Sprintf("status %d on a %s connection", got.status, kind))
			}
			open = open && keepAlive
		}
		l.Close()
	}
}

// While the service is frozen, requests gather in its backlog and on its idle
// connections. All of them were sent before the signal.
func TestSIGTERMAnswersRequestsThatWereNotYetRead(t *testing.T) {
	t.Parallel()
	const each = 50
	s := start(t, newWorld(t, passBy).config())
	script := newScript("waiting", "read")
	lines := map[*line]string{}
	dial := func(kind string) *line {
		l, err := s.dial()
		must(t, err)
		t.Cleanup(func() { l.Close() })
		lines[l] = kind
		return l
	}
	for range each {
		l := dial("kept")
		must(t, l.send(script.request()))
		if got, open := l.receive(); !got.answers(script) || !open {
			t.Fatal(got)
		}
	}
	s.signal(syscall.SIGSTOP)
	for range each {
		dial("new")
	}
	for l := range lines {
		must(t, l.send(script.request()))
	}
	s.signal(syscall.SIGTERM)
	s.signal(syscall.SIGCONT)

	var dropped tally
	for l, kind := range lines {
		if got, _ := l.receive(); !got.answers(script) {
			dropped.add(kind)
		}
	}
	if len(dropped.all()) > 0 {
		t.Errorf("of %d requests on each kind of connection, these were dropped: %v", each, &dropped)
	}
	if code := s.Wait(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestSIGTERMHandsStoredRunsOverBetweenTheirWrites(t *testing.T) {
	heavy(t)
	const restarts = 4
	f := newFleet(t, 1)
	clients := newCustomers(f)
	var load sync.WaitGroup
	for round := range restarts {
		snare := f.setSnare(insideWrite, 10)
		for i := range clientsPerRound {
			load.Go(func() { clients.visit(round*clientsPerRound + i) })
		}
		snare.await()
		s := f.replicas[0]
		f.routes[0].Store(nil)
		s.signal(syscall.SIGTERM)
		s.Await(`"msg":"draining"`)
		snare.free()
		if code := s.Wait(); code != 0 {
			t.Errorf("the exit code is %d", code)
		}
		f.start(0)
	}
	load.Wait()
	clients.checkStore()
	clients.checkLedger()
	if byStatus, _ := clients.statuses(); byStatus.of("ok")+byStatus.of("denied") != len(clients.executions) {
		t.Errorf("restarts cut calls short: %v", byStatus)
	}
}
