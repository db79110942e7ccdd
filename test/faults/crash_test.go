//go:build external

package faults

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"toolchat/internal/testkit/postgres"
)

const (
	rounds, clientsPerRound = 20, 50
	shortLease              = "TOOLCHAT_LEASE=2s"
)

func TestCrashesOnSQLite(t *testing.T) {
	heavy(t)
	newStorm(newFleet(t, 1, shortLease)).blow(nil)
}

func TestCrashesOnPostgreSQL(t *testing.T) {
	heavy(t)
	database := postgres.Start(t)
	s := newStorm(newFleet(t, 3, shortLease, "TOOLCHAT_DATABASE_URL="+database.URL))
	s.blow(map[int]func(launch func()){
		rounds / 3: s.freeze,
		rounds * 2 / 3: func(launch func()) {
			snare := s.setSnare(insideWrite, s.dice.IntN(20))
			launch()
			snare.await()
			database.Stop()
			snare.free()
			database.Resume()
		},
	})
}

// storm sends rounds of clients, and one fault into each round.
type storm struct {
	*fleet
	clients *customers
	dice    *rand.Rand
	// cutShort has the writes inside which their replica was killed.
	cutShort []string
	kills    int
}

func newStorm(f *fleet) *storm {
	return &storm{fleet: f, clients: newCustomers(f), dice: rand.New(rand.NewPCG(*seed, 0))}
}

// blow kills a replica in each round, but for those that have a fault of their own.
func (s *storm) blow(special map[int]func(launch func())) {
	var batches [rounds]sync.WaitGroup
	for round := range rounds {
		// A round does not wait for the one before it, so recoveries are killed too.
		if round >= 2 {
			batches[round-2].Wait()
		}
		if s.t.Failed() {
			break
		}
		fault := special[round]
		if fault == nil {
			fault = s.crash
		}
		fault(func() {
			for i := range clientsPerRound {
				batches[round].Go(func() { s.clients.visit(round*clientsPerRound + i) })
			}
		})
	}
	for round := range rounds {
		batches[round].Wait()
	}

	if runs := s.clients.checkStore(); runs < 1000 {
		s.t.Errorf("only %d runs were acknowledged", runs)
	}
	s.clients.checkLedger()
	for _, op := range s.cutShort {
		if status := s.clients.executions[op].status; status != "outcome_unknown" {
			s.t.Errorf("the service was killed inside %s, which is %q", op, status)
		}
	}
	byStatus, _ := s.clients.statuses()
	s.t.Logf("seed %d: %d kills, %d of them aimed inside a write; %d writes happened; executions: %v",
		*seed, s.kills, len(s.cutShort), len(s.writes.all()), byStatus)
	if byStatus.of("outcome_unknown") == 0 || byStatus.of("denied") == 0 {
		s.t.Error("no kill landed inside a write, or nothing was denied")
	}
}

// crash kills a replica inside a write, just after one or just before one, and starts it again.
func (s *storm) crash(launch func()) {
	wanted, delay := insideWrite, time.Duration(0)
	if s.kills%3 > 0 {
		wanted, delay = oneOf(s.dice, insideWrite, beforeWrite), time.Duration(1+s.dice.IntN(3000))*time.Microsecond
	}
	snare := s.setSnare(wanted, s.dice.IntN(25))
	launch()
	v, replica := snare.await()
	if delay > 0 {
		snare.free()
		time.Sleep(delay)
	} else {
		s.cutShort = append(s.cutShort, v.call.Op)
	}
	s.kill(replica)
	snare.free()
	s.kills++
	s.start(replica)
}

// freeze stops a replica until another has made the write that it was about to
// make. It wakes with the model's call for that write in its socket.
func (s *storm) freeze(launch func()) {
	snare := s.setSnare(beforeWrite, s.dice.IntN(10))
	launch()
	v, replica := snare.await()
	s.replicas[replica].signal(syscall.SIGSTOP)
	snare.free()
	op, began := v.script.Steps[v.step][0].Op, time.Now()
	err := poll(func() error {
		if s.writes.of(op) == 0 {
			return fmt.Errorf("no replica took over %s from the frozen one", v.script.ID)
		}
		return nil
	})
	s.replicas[replica].signal(syscall.SIGCONT)
	must(s.t, err)
	s.t.Logf("a replica was frozen for %.1f s", time.Since(began).Seconds())
	// A kill would keep it from doing harm.
	s.replicas[replica].awaitMetric(0, "toolchat_runs_active")
}

func TestRecoveryWithTheDefaultLeaseTakesUnderAMinute(t *testing.T) {
	t.Parallel()
	t.Run("SQLite after a restart", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t, 1)
		expectRecovery(f, f.start)
	})
	t.Run("PostgreSQL on another replica", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t, 2, "TOOLCHAT_DATABASE_URL="+postgres.Start(t).URL)
		f.kill(1) // The worst case: the replica that dies has been the only one, and so leads the sweeps.
		expectRecovery(f, func(int) { f.start(1) })
	})
}

// expectRecovery kills the first replica inside a write, and asks nothing of the service until the run has gone on.
func expectRecovery(f *fleet, replace func(replica int)) {
	t, script := f.t, newScript("lost", "write", "write")
	snare := f.setSnare(insideWrite, 0)
	accepted := f.replicas[0].chat(script.request("background", true))
	_, replica := snare.await()
	f.kill(replica)
	killed := time.Now()
	snare = f.setSnare(insideWrite, 0)
	replace(replica)
	snare.await()
	took := time.Since(killed)
	snare.free()

	t.Logf("the run went on %.1f s after the kill", took.Seconds())
	if took > time.Minute {
		t.Error("that is more than a minute")
	}
	run, err := finish(f.pick, accepted.get("id").Str)
	must(t, err)
	if got := run.Get("executions.#.status").Raw; got != `["outcome_unknown","ok"]` || f.writes.String() != "[lost_0_0:1 lost_1_0:1]" {
		t.Errorf("the executions are %s, and the writes %v", got, &f.writes)
	}
}
