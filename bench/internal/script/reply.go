package script

import (
	"fmt"
	"net/http"
	"time"
)

// reply is one step of a script.
type reply struct {
	*Script
	step         int
	promptTokens int
	streamed     bool
}

// wire writes a reply in one protocol: whole, or as the events of a stream.
type wire interface {
	whole() string
	opening() string
	token(text string) string
	call(index int) string
	closing() string
}

func (r *reply) name() string { return fmt.Sprintf("%020d%09d", r.id, r.step) }

// calls is empty for the answer.
func (r *reply) calls() []Call {
	if r.step < len(r.Rounds) {
		return r.Rounds[r.step]
	}
	return nil
}

func (r *reply) completionTokens() int {
	if calls := r.calls(); len(calls) > 0 {
		return 20 * len(calls)
	}
	return len(r.Tokens)
}

func (r *reply) writingTime() time.Duration {
	if calls := r.calls(); len(calls) > 0 {
		return time.Duration(len(calls)) * r.CallTime
	}
	return time.Duration(len(r.Tokens)) * r.TokenTime
}

func (r *reply) stream(w http.ResponseWriter, format wire) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	send := func(events string) {
		fmt.Fprint(w, events)
		_ = http.NewResponseController(w).Flush() // The load notices a broken stream.
	}
	send(format.opening())
	for i := range r.calls() {
		time.Sleep(r.CallTime)
		send(format.call(i))
	}
	if len(r.calls()) == 0 {
		for _, token := range r.Tokens {
			time.Sleep(r.TokenTime)
			event := format.token(token)
			r.markSent()
			send(event)
		}
	}
	fmt.Fprint(w, format.closing())
}

// fragments cuts arguments into pieces of a token's size.
func fragments(arguments string) []string {
	const size = 5
	var pieces []string
	for ; len(arguments) > size; arguments = arguments[size:] {
		pieces = append(pieces, arguments[:size])
	}
	return append(pieces, arguments)
}
