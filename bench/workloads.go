package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"toolchat/bench/internal/script"
)

// workload is a kind of conversation that all contenders are given.
type workload struct {
	name, shape                     string
	messages, tools, rounds, tokens int
	// count is the number of conversations in a turn.
	count, clients int
	stagger        time.Duration
	// tokenTime, if set, streams the answer at that pace.
	tokenTime time.Duration
	// hold keeps the model silent until all conversations are waiting for it.
	hold bool
	// The targets are how many times less than the plain loop toolchat should use.
	cpuTarget, memoryTarget float64
}

const (
	callsPerRound = 2
	// heldTarget is the longest that a token should take through toolchat.
	heldTarget = 25 * time.Millisecond
)

var (
	small = workload{
		name: "small", shape: "1 message, 3 tools, 1 round of 2 calls; 16 at once",
		messages: 1, tools: 3, rounds: 1, tokens: 12, count: 4000, clients: 16, cpuTarget: 1.3,
	}
	workloads = []workload{small, {
		name: "long", shape: "200 messages (100 KB), 64 tools, 8 rounds of 2 calls; 8 at once",
		messages: 200, tools: 64, rounds: 8, tokens: 60, count: 120, clients: 8, cpuTarget: 8,
	}, {
		name: "stream", shape: "1 round of 2 calls, then 300 tokens 5 ms apart; 64 at once",
		messages: 1, tools: 3, rounds: 1, tokens: 300, count: 64, clients: 64, stagger: time.Millisecond,
		tokenTime: 5 * time.Millisecond, cpuTarget: 2,
	}, {
		name: "hold", shape: "2,000 conversations (40 messages, 20 KB, 64 tools) waiting on a slow model",
		messages: 40, tools: 64, tokens: 60, count: 2000, clients: 2000, stagger: 500 * time.Microsecond,
		hold: true, memoryTarget: 2,
	}}
)

// load returns count conversations for s, whose requests have the further members.
func (w workload) load(s *server, count int, members string, wait func()) load {
	history, tokens := script.History(w.messages-1), script.Tokens(w.tokens)
	return load{count: count, clients: w.clients, stagger: w.stagger, request: func(ctx context.Context, i int) (timing, error) {
		return s.converse(ctx, conversation{
			Script: &script.Script{
				Rounds: script.Products(i, w.rounds, callsPerRound), Tokens: tokens, TokenTime: w.tokenTime, Offered: w.tools, Wait: wait,
			},
			history: history, members: members, stream: w.tokenTime > 0,
		})
	}}
}

// turns is how many of the rounds c takes part in.
func (w workload) turns(c contender, rounds int) int {
	switch {
	case c.slowness == 0:
		return rounds
	case w.hold || w.tokenTime > 0: // Their turns cannot be made smaller.
		return 1
	}
	return min(rounds, 3)
}

// size is the number of conversations in one of s's turns. Every client gets one.
func (w workload) size(s *server) int {
	if w.hold {
		return w.count
	}
	return max(w.clients, int(float64(w.count)*s.lab.Length)/max(s.slowness, 1))
}

// warm lets s open its connections, fill its pools and compile its hot code. Slow
// servers get no fewer conversations here: Node needs thousands to reach its speed.
func (w workload) warm(ctx context.Context, s *server) error {
	count := max(w.clients, int(float64(w.count)*min(s.lab.Length, 1)))
	if w.hold {
		count = 20
	}
	if _, err := s.measure(ctx, w.load(s, count, "", nil)); err != nil {
		return err
	}
	return s.restartProfile(ctx)
}

func (w workload) take(ctx context.Context, s *server) (turn, error) {
	count := w.size(s)
	if !w.hold {
		return s.measure(ctx, w.load(s, count, "", nil))
	}
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	var waiting atomic.Int64
	return s.measure(ctx, w.load(s, count, "", func() {
		if int(waiting.Add(1)) == count {
			if err := s.saveProfiles(ctx, w.name+"-waiting", "heap"); err != nil {
				progress("%v", err)
			}
			release()
		}
		<-released
	}))
}
