package api

import "toolchat/internal/access"

// beginRun takes a place among the process's and the caller's runs, or refuses
// at once. Unless it fails, endRun must follow.
func (x *exchange) beginRun() error { return x.beginRunOf(x.caller) }

func (x *exchange) beginRunOf(caller *access.Caller) error {
	if err := caller.BeginRun(); err != nil {
		return err
	}
	if !x.server.Runs.Enter(x.snapshot.Config.Limits.MaxConcurrentRuns) {
		caller.EndRun()
		return overloaded("runs")
	}
	x.placed = caller
	return nil
}

func (x *exchange) endRun() {
	if x.placed != nil {
		x.server.Runs.Leave()
		x.placed.EndRun()
		x.placed = nil
	}
}

// detach hands the request's place, snapshot and share of memory to a background run.
func (x *exchange) detach() (release func()) {
	kept := &exchange{server: x.server, snapshot: x.snapshot, placed: x.placed, held: x.held}
	x.placed, x.held = nil, 0
	kept.snapshot.Users.Add(1)
	return func() {
		kept.endRun()
		kept.snapshot.Release()
		kept.server.buffered.Add(-kept.held)
	}
}
