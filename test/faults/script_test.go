//go:build external

package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"
)

type object = map[string]any

// fault is what the model or a tool does in place of answering.
type fault string

const (
	fails   fault = "fails"
	stalls  fault = "stalls"
	hangsUp fault = "hangs_up"
	// The model has these too, in the middle of a reply.
	stallsMidway  fault = "stalls_midway"
	hangsUpMidway fault = "hangs_up_midway"
)

// script is the text of a user's message, and tells the model what to do. The
// model keeps no state, so it gives a repeated request the same calls: a service
// that forgets a write will make it again, and be caught.
type script struct {
	ID string `json:"id"`
	// Steps hold the calls of each reply. After the last, the model answers with ID.
	Steps [][]call `json:"steps"`
	// Fault strikes the reply at FaultStep, in two tries of three.
	Fault     fault `json:"fault,omitempty"`
	FaultStep int   `json:"fault_step,omitzero"`
}

// call is also its own arguments.
type call struct {
	// Op names this call among all of a test. It starts with the script's ID.
	Op    string `json:"op"`
	Tool  string `json:"tool"`
	Fault fault  `json:"fault,omitempty"`
	// Deny tells whoever decides the approval to say no.
	Deny bool `json:"deny,omitzero"`
}

// newScript makes one call in each step.
func newScript(id string, tools ...string) *script {
	s := &script{ID: id}
	for _, tool := range tools {
		s.step(call{Tool: tool})
	}
	return s
}

// randomScript has one to three steps of one or two calls. Half of its refunds are to be denied.
func randomScript(dice *rand.Rand, id string, tools ...string) *script {
	s := &script{ID: id}
	for range 1 + dice.IntN(3) {
		calls := make([]call, 1+dice.IntN(2))
		for i := range calls {
			calls[i].Tool = oneOf(dice, tools...)
			calls[i].Deny = calls[i].Tool == "refund" && dice.IntN(2) == 0
		}
		s.step(calls...)
	}
	return s
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func (s *script) step(calls ...call) {
	for i := range calls {
		calls[i].Op = fmt.Sprintf("%s_%d_%d", s.ID, len(s.Steps), i)
	}
	s.Steps = append(s.Steps, calls)
}

func scriptOf(op string) string {
	id, _, _ := strings.Cut(op, "_")
	return id
}

// request returns a chat request with further fields, given as names and values.
func (s *script) request(fields ...any) object {
	body := object{"messages": []object{{"role": "user", "content": encode(s)}}}
	for i := 0; i < len(fields); i += 2 {
		body[fmt.Sprint(fields[i])] = fields[i+1]
	}
	return body
}

// isWrite tells a tool's effect by its name.
func isWrite(tool string) bool { return !strings.HasSuffix(tool, "read") }

func encode(value any) string {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
