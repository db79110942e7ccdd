package providertest

import (
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Reply is one answer of the model. It is streamed if the request asks for that.
type Reply struct {
	Text    string
	Refusal string
	// Reasoning is sent as reasoning_content, or as a reasoning item.
	Reasoning string
	Calls     []Call
	// Finish is the finish_reason; by default "stop" or "tool_calls".
	Finish string
	// Usage is 10 prompt tokens and 5 completion tokens by default.
	Usage Usage
	// State holds further members of the message, as JSON: "reasoning_details": `[…]`.
	State map[string]string
	// AfterCall, if set, runs when a streamed call has been sent in full. The
	// stream waits for it.
	AfterCall func(index int)
	// Header is added to the response's.
	Header http.Header
	// Handler, if set, writes the response in place of all of the above.
	Handler http.HandlerFunc
}

// Call is a tool call, which is sent as it is written, legal or not.
type Call struct {
	ID        string
	Name      string
	Arguments string
	// Signature is a Gemini thought signature. The server demands it back.
	Signature string
}

// Usage counts the tokens of one reply.
type Usage struct{ Prompt, Completion, Cached int }

// Text is a reply that answers.
func Text(text string) Reply { return Reply{Text: text} }

// Calls is a reply that asks for tools.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Fail is a response with the given status and body.
func Fail(status int, body string) Reply {
	return Handle(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, status, body) })
}

// Raw is a 200 with the given body: JSON if it starts with "{", or else an event stream.
func Raw(body string) Reply {
	if strings.HasPrefix(body, "{") {
		return Fail(http.StatusOK, body)
	}
	return Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, body)
	})
}

// Handle is a response that handler writes.
func Handle(handler http.HandlerFunc) Reply { return Reply{Handler: handler} }

// Hang is a response that never comes.
func Hang() Reply {
	return Handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

type object = map[string]any

func (r Reply) usage() Usage {
	if r.Usage == (Usage{}) {
		return Usage{Prompt: 10, Completion: 5}
	}
	return r.Usage
}

func (r Reply) afterCall(index int) {
	if r.AfterCall != nil {
		r.AfterCall(index)
	}
}

// words cuts text into the pieces in which it is streamed.
func words(text string) []string {
	if text == "" {
		return nil
	}
	return strings.SplitAfter(text, " ")
}

func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func encode(value any) string {
	encoded, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic("providertest: the script holds invalid JSON: " + err.Error())
	}
	return string(encoded)
}

func errorBody(message string) string {
	return encode(object{"error": object{"type": "invalid_request_error", "message": message}})
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func writeEvent(w http.ResponseWriter, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, fields+"\n\n")
	_ = http.NewResponseController(w).Flush()
}
