// Package script makes up conversations, and plays the model's part in them.
package script

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Model is the name that the provider answers to.
const Model = "scripted"

// Call is a tool call that the model makes.
type Call struct {
	Name, Arguments string
	// Result must be in the tool's message. It holds nothing that JSON escapes.
	Result string
}

// Script is the model's part in one conversation.
type Script struct {
	// Rounds are the calls of each reply before the answer.
	Rounds [][]Call
	// Tokens make up the answer.
	Tokens []string
	// TokenTime and CallTime are how long the model takes to write one of each.
	TokenTime, CallTime time.Duration
	// Offered is how many tools each request must offer, or 0 for any number.
	Offered int
	// Unchecked is for a server that parses nothing: any request will do, and a
	// header marks the answer.
	Unchecked bool
	// Wait, if set, is called before the first reply.
	Wait func()

	id int64

	mu   sync.Mutex
	step int
	sent []time.Time
}

// marker precedes the number by which the provider knows a conversation.
const marker = "#ticket-"

// Question is the user's message that starts the script. The script must have
// been given to Provider.Expect.
func (s *Script) Question() string {
	return "Please work out the totals for " + marker + strconv.FormatInt(s.id, 10) + " and tell me what I owe."
}

// Answer is the model's last message.
func (s *Script) Answer() string { return strings.Join(s.Tokens, "") }

// CallID is the id of one call of one round.
func (s *Script) CallID(round, call int) string {
	return fmt.Sprintf("call_%012dr%04dc%06d", s.id, round, call)
}

// SentAt is when the provider sent a token of a streamed answer.
func (s *Script) SentAt(token int) (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token >= len(s.sent) {
		return time.Time{}, false
	}
	return s.sent[token], true
}

func (s *Script) markSent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, time.Now())
}

func (s *Script) nextStep() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step++
	return s.step - 1
}

// Products returns rounds of calls to the calculator, no two of them alike.
func Products(seed, rounds, calls int) [][]Call {
	all := make([][]Call, rounds)
	for round := range all {
		for call := range calls {
			a, b := 1000+seed%9000, 1001+round*calls+call
			all[round] = append(all[round], Call{"calculate", fmt.Sprintf(`{"expression":"%d * %d"}`, a, b), strconv.Itoa(a * b)})
		}
	}
	return all
}
