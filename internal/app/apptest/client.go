package apptest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

// Client calls a service, and fails the test if a reply is not in the contract.
type Client struct {
	T    testing.TB
	URL  string
	HTTP *http.Client

	header http.Header
}

// With returns a client that also sends a header.
func (c Client) With(name, value string) Client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

// As returns a client that sends an API key.
func (c Client) As(key string) Client { return c.With("Authorization", "Bearer "+key) }

// Object is a request body in the making.
type Object = map[string]any

// Question returns a chat request of one user message, with the given further fields.
func Question(text string, fields Object) Object {
	body := Object{"messages": []Object{{"role": "user", "content": text}}}
	for name, value := range fields {
		body[name] = value
	}
	return body
}

// Chat posts body to /v1/chat.
func (c Client) Chat(body any) *Reply { c.T.Helper(); return c.Post("/v1/chat", body) }

// Post sends body: a string as it is, anything else as JSON.
func (c Client) Post(path string, body any) *Reply {
	c.T.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Get reads path.
func (c Client) Get(path string) *Reply { c.T.Helper(); return c.Do(http.MethodGet, path, nil) }

// Do makes a request and reads the whole reply. It is safe on any goroutine.
func (c Client) Do(method, path string, body any) *Reply {
	c.T.Helper()
	response, err := c.Send(context.Background(), method, path, body)
	if err != nil {
		c.T.Errorf("%s %s: %v", method, path, err)
		return &Reply{t: c.T}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	reply := &Reply{t: c.T, Status: response.StatusCode, Header: response.Header, Body: string(text)}
	if err == nil {
		err = checkReply(response.Request, reply)
	}
	if err != nil {
		c.T.Errorf("%s %s: %v\n%.2000s", method, path, err, text)
	}
	return reply
}

// Send makes a request and leaves the reply unread and unchecked, for a test
// that hangs up or reads events one by one.
func (c Client) Send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		text = string(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for name, values := range c.header {
		request.Header[name] = values
	}
	request.Host = c.header.Get("Host")
	return c.HTTP.Do(request)
}

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	t testing.TB
}

// Want ends the test unless the reply has that status.
func (r *Reply) Want(status int) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	return r
}

// Get returns the part of a JSON body at a gjson path.
func (r *Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Has takes pairs of a gjson path and the text that must be there.
func (r *Reply) Has(pathsAndValues ...string) *Reply {
	r.t.Helper()
	for i := 0; i < len(pathsAndValues); i += 2 {
		if path, want := pathsAndValues[i], pathsAndValues[i+1]; r.Get(path).String() != want {
			r.t.Errorf("%s = %s, want %s\n%.2000s", path, r.Get(path).String(), want, r.Body)
		}
	}
	return r
}

// Contains fails the test unless the text at a gjson path contains part.
func (r *Reply) Contains(path, part string) *Reply {
	r.t.Helper()
	if got := r.Get(path).String(); !strings.Contains(got, part) {
		r.t.Errorf("%s = %.2000q, want it to contain %q", path, got, part)
	}
	return r
}

// Events returns the events of a streamed reply.
func (r *Reply) Events() []Event {
	var events []Event
	for stream := bufio.NewReader(strings.NewReader(r.Body)); ; {
		event, err := ReadEvent(stream)
		if err != nil {
			return events
		}
		events = append(events, event)
	}
}

// Done returns the run in the last event of a streamed reply.
func (r *Reply) Done() *Reply {
	r.t.Helper()
	events := r.Events()
	if len(events) == 0 || events[len(events)-1].Name != "done" {
		r.t.Fatalf("the stream does not end with done: %.2000s", r.Body)
	}
	return &Reply{t: r.t, Status: r.Status, Header: r.Header, Body: events[len(events)-1].Data}
}

// Event is a server-sent event.
type Event struct{ Name, ID, Data string }

// ReadEvent returns the next event that has data.
func ReadEvent(stream *bufio.Reader) (Event, error) {
	var event Event
	for {
		line, err := stream.ReadString('\n')
		if err != nil {
			return event, err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "event":
			event.Name = value
		case field == "id":
			event.ID = value
		case field == "data":
			event.Data = value
		case line == "\n" && event.Data != "":
			return event, nil
		}
	}
}
