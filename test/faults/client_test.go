//go:build external

package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

type client struct {
	ctx    context.Context
	url    string
	header http.Header
	pool   *http.Client
}

func newClient(url string) client {
	pool := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	return client{ctx: context.Background(), url: url, header: http.Header{}, pool: pool}
}

func (c client) with(header, value string) client {
	c.header = c.header.Clone()
	c.header.Set(header, value)
	return c
}

func (c client) keyed(key string) client { return c.with("Idempotency-Key", key) }

func (c client) until(ctx context.Context) client {
	c.ctx = ctx
	return c
}

func (c client) get(path string) reply { return read(c.pool.Do(c.request(http.MethodGet, path, ""))) }

func (c client) post(path string, body object) reply { return read(c.open(path, body)) }

func (c client) chat(body object) reply { return c.post("/v1/chat", body) }

func (c client) open(path string, body object) (*http.Response, error) {
	return c.pool.Do(c.request(http.MethodPost, path, encode(body)))
}

func (c client) request(method, path, body string) *http.Request {
	request, err := http.NewRequestWithContext(c.ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header = c.header
	return request
}

// reply is what came back. Its status is 0 unless it came whole.
type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func read(response *http.Response, err error) reply {
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{header: response.Header, err: err}
	}
	return reply{status: response.StatusCode, header: response.Header, body: string(body)}
}

func (r reply) String() string {
	if r.err != nil {
		return r.err.Error()
	}
	return fmt.Sprintf("%d %.1500s", r.status, r.body)
}

func (r reply) get(path string) gjson.Result { return gjson.Get(r.body, path) }

// run returns the run in a reply, in a problem or at the end of a stream, if there is one.
func (r reply) run() gjson.Result {
	switch {
	case r.header.Get("Content-Type") == "text/event-stream":
		for event, err := range sse.Read(strings.NewReader(r.body), &sse.ReadConfig{MaxEventSize: len(r.body) + 1}) {
			if err == nil && event.Type == "done" {
				return gjson.Parse(event.Data)
			}
		}
		return gjson.Result{}
	case r.status >= http.StatusBadRequest:
		return r.get("run")
	}
	return gjson.Parse(r.body)
}

// answers reports whether the reply is a run that went to the end of its script.
func (r reply) answers(s *script) bool {
	return r.status == http.StatusOK && r.run().Get("status").Str == "completed" && r.run().Get("output").Str == s.ID
}

// line is one connection. Unlike a pool, it never sends a request again or hides a closing.
type line struct {
	net.Conn
	client
	reader *bufio.Reader
}

func (c client) dial() (*line, error) {
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(c.url, "http://"), patience)
	if err != nil {
		return nil, err
	}
	return &line{Conn: conn, client: c, reader: bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(2 * patience))
}

func (l *line) send(body object) error {
	return l.request(http.MethodPost, "/v1/chat", encode(body)).Write(l.Conn)
}

// receive also reports whether the service will take another request on this line.
func (l *line) receive() (_ reply, open bool) {
	response, err := http.ReadResponse(l.reader, nil)
	return read(response, err), err == nil && !response.Close
}
