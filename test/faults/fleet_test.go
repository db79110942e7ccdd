//go:build external

package faults

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// fleet is the replicas on one database, and the load balancer in front of them.
type fleet struct {
	*world
	dir      string
	env      []string
	replicas []*service // Only the test's own goroutine uses it.
	routes   []atomic.Pointer[client]
	snare    atomic.Pointer[snare]
}

func newFleet(t *testing.T, size int, env ...string) *fleet {
	f := &fleet{dir: t.TempDir(), env: env, replicas: make([]*service, size), routes: make([]atomic.Pointer[client], size)}
	f.world = newWorld(t, f.meet)
	must(t, writeConfig(f.dir, encode(f.config())))
	for i := range size {
		f.start(i)
	}
	return f
}

func (f *fleet) start(replica int) {
	s := startIn(f.t, f.dir, append([]string{"REPLICA=" + strconv.Itoa(replica)}, f.env...)...)
	f.replicas[replica] = s
	f.routes[replica].Store(&s.client)
}

func (f *fleet) kill(replica int) {
	f.routes[replica].Store(nil) // Another program may get its port.
	f.replicas[replica].signal(syscall.SIGKILL)
	f.replicas[replica].Wait()
}

// pick returns a client of any replica. If that one is down, its requests fail.
func (f *fleet) pick() client {
	if c := f.routes[rand.N(len(f.routes))].Load(); c != nil {
		return *c
	}
	down, cancel := context.WithCancel(context.Background())
	cancel()
	return newClient("http://127.0.0.1").until(down)
}

// snare holds one visit, so that a fault can strike at that very point of a run.
type snare struct {
	t      *testing.T
	wanted func(visit) bool
	skip   atomic.Int64
	caught chan visit
	freed  chan struct{}
	free   func()
}

// setSnare catches the wanted visit that comes after skip others.
func (f *fleet) setSnare(wanted func(visit) bool, skip int) *snare {
	s := &snare{t: f.t, wanted: wanted, caught: make(chan visit, 1), freed: make(chan struct{})}
	s.free = sync.OnceFunc(func() { close(s.freed) })
	s.skip.Store(int64(skip))
	f.t.Cleanup(s.free)
	f.snare.Store(s)
	return s
}

func (s *snare) await() (_ visit, replica int) {
	s.t.Helper()
	v := await(s.t, "a run to reach the point of the fault", s.caught)
	replica, err := strconv.Atoi(v.replica)
	must(s.t, err)
	return v, replica
}

func (f *fleet) meet(v visit) {
	if s := f.snare.Load(); s != nil && s.wanted(v) && s.skip.Add(-1) == -1 {
		s.caught <- v
		<-s.freed
		return
	}
	// Models and tools take a while, so a fault finds the other runs at all their points.
	time.Sleep(rand.N(20 * time.Millisecond))
}

// insideWrite is after a write has had its effect, and before the service knows.
func insideWrite(v visit) bool { return v.call != nil && isWrite(v.call.Tool) }

// beforeWrite is in the model call that is about to ask for a write.
func beforeWrite(v visit) bool {
	return v.script != nil && v.step < len(v.script.Steps) && v.script.Steps[v.step][0].Tool == "write"
}
