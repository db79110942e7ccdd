// Package providertest is a scripted model provider for tests. It is as strict
// as the strictest real ones, since many faults show only when a transcript is
// sent back, and it shares no code with what it checks.
package providertest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Model is the only model that a Server lists.
const Model = "test-model"

// Server is a provider on a loopback port, which speaks chat completions and the
// Responses API. A request that a real provider could refuse fails
// the test and gets a 400.
type Server struct {
	// URL is the base URL, which ends in /v1.
	URL string

	t      testing.TB
	script func(Request) Reply

	mu         sync.Mutex
	requests   []Request
	signatures signatures
}

// Request is one call to the model.
type Request struct {
	Body      []byte
	Header    http.Header
	Messages  []Message
	ToolNames []string
	Stream    bool

	ctx context.Context
}

// Message is a message of a Request. Content is its text.
type Message struct {
	Role       string
	Content    string
	ToolCallID string
	ToolCalls  []Call
}

// Context ends when the caller hangs up or the reply has been written.
func (r Request) Context() context.Context { return r.ctx }

// Get returns the part of the body at a gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Last returns the last message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// New starts a server that gives the replies in order. One more request fails the test.
func New(t testing.TB, replies ...Reply) *Server {
	var mu sync.Mutex
	return NewFunc(t, func(Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		if len(replies) == 0 {
			t.Error("providertest: the model was called after its script had ended")
			return Fail(http.StatusBadRequest, errorBody("the script has ended"))
		}
		reply := replies[0]
		replies = replies[1:]
		return reply
	})
}

// NewFunc starts a server that asks script for each reply. Calls to script may
// overlap and may block. The server stops when the test ends.
func NewFunc(t testing.TB, script func(Request) Reply) *Server {
	s := &Server{t: t, script: script, signatures: signatures{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.handler(readCompletion, Reply.writeCompletion))
	mux.HandleFunc("POST /v1/responses", s.handler(readResponse, Reply.writeResponse))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, `{"object":"list","data":[{"id":"`+Model+`","object":"model"}]}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns the calls to the model so far, refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handler(
	read func(*Request, signatures) error, write func(Reply, http.ResponseWriter, Request),
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The caller has left.
		}
		request := Request{Body: body, Header: r.Header, Stream: gjson.GetBytes(body, "stream").Bool(), ctx: r.Context()}
		s.mu.Lock()
		err = read(&request, s.signatures)
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		if err != nil {
			s.t.Errorf("providertest: refused a request: %v\n%.2000s", err, body)
			writeJSON(w, http.StatusBadRequest, errorBody(err.Error()))
			return
		}
		reply := s.script(request)
		s.mu.Lock()
		s.signatures.add(reply)
		s.mu.Unlock()
		for name, values := range reply.Header {
			w.Header()[name] = values
		}
		if reply.Handler != nil {
			reply.Handler(w, r)
			return
		}
		write(reply, w, request)
	}
}
