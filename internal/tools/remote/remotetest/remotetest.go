// Package remotetest helps to test remote tools against loopback servers.
package remotetest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/tools/remote"
)

// Request is a request as a Server got it.
type Request struct {
	// Line is the method and the target as they were sent: "GET /a?b=c".
	Line   string
	Header http.Header
	Body   string
}

// Server records each request before its handler sees it.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	requests []Request
}

// NewServer starts a Server. A nil handler answers "ok". Options can change it before it starts.
func NewServer(t testing.TB, handler http.HandlerFunc, options ...func(*httptest.Server)) *Server {
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method + " " + r.RequestURI, r.Header, string(body)})
		s.mu.Unlock()
		if handler == nil {
			_, _ = io.WriteString(w, "ok")
			return
		}
		handler(w, r)
	}))
	for _, option := range options {
		option(s.Server)
	}
	if s.EnableHTTP2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// Requests returns what has arrived so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the newest request, or an empty one.
func (s *Server) Last() Request {
	if requests := s.Requests(); len(requests) > 0 {
		return requests[len(requests)-1]
	}
	return Request{}
}

// Transport returns the service's own transport, closed with the test.
func Transport(t testing.TB) *http.Transport {
	transport := remote.NewTransport()
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// Caller runs tools through a registry, as the loop does.
type Caller struct {
	Scope registry.Scope

	t       testing.TB
	binding *registry.Binding
}

// NewCaller registers the tools.
func NewCaller(t testing.TB, tools []registry.Tool, rules ...registry.Rule) Caller {
	t.Helper()
	all, err := registry.New(tools, registry.Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	binding, err := all.Bind(registry.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	return Caller{Scope: registry.Scope{RunID: "run_1", User: "alice"}, t: t, binding: binding}
}

// Call runs one tool and returns its status and the text for the model.
func (c Caller) Call(name, args string) (registry.Status, string) {
	prepared := c.binding.Prepare(chat.ToolCall{ID: "call_1", Name: name, Arguments: args}, chat.Receipt{}, 1, &c.Scope)
	result := prepared.Rejected
	if result == nil {
		result = new(prepared.Run(c.t.Context(), 0, 1))
	}
	return result.Execution.Status, result.Text
}
