package script

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Provider is a model behind OpenAI's protocols. It shares a core with the load,
// so it searches requests and does not parse them.
type Provider struct {
	lastID  atomic.Int64
	scripts sync.Map
}

// Expect makes the provider play s until forget is called.
func (p *Provider) Expect(s *Script) (forget func()) {
	s.id = p.lastID.Add(1)
	p.scripts.Store(s.id, s)
	return func() { p.scripts.Delete(s.id) }
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model","created":1798761600,"owned_by":"bench"}]}`, Model)
		return
	}
	reply, err := p.read(r)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, JSON(Object{"error": Object{"type": "invalid_request_error", "message": err.Error()}}))
		return
	}
	if reply.step == 0 && reply.Wait != nil {
		reply.Wait()
	}
	var format wire = completions{reply}
	if strings.HasSuffix(r.URL.Path, "/responses") {
		format = responses{reply}
	}
	w.Header().Set("X-Request-Id", "req_"+reply.name())
	if reply.Unchecked && len(reply.calls()) == 0 {
		w.Header().Set("X-Answer", "true")
	}
	if reply.streamed {
		reply.stream(w, format)
		return
	}
	time.Sleep(reply.writingTime())
	body := format.whole()
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	fmt.Fprint(w, body)
}

// read finds the script that a request belongs to, and holds the request against it.
func (p *Provider) read(r *http.Request) (*reply, error) {
	buffer := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(r.Body); err != nil {
		return nil, err
	}
	body := buffer.Bytes()
	id, sinceQuestion := lastTicket(body)
	found, ok := p.scripts.Load(id)
	if !ok {
		return nil, errors.New("the request lacks the user's question")
	}
	s := found.(*Script)
	next := &reply{Script: s, step: s.nextStep(), promptTokens: min(len(body)/4, 100_000)}
	next.streamed = bytes.Contains(body, []byte(`"stream":true`))
	if next.step > len(s.Rounds) {
		return nil, errors.New("the model has already answered")
	}
	if s.Unchecked {
		return next, nil
	}
	if offered := bytes.Count(body, []byte(`"parameters":`)); s.Offered > 0 && offered != s.Offered {
		return nil, fmt.Errorf("the request offers %d tools, not %d", offered, s.Offered)
	}
	for _, round := range s.Rounds[:next.step] {
		for _, call := range round {
			if _, sinceQuestion, ok = bytes.Cut(sinceQuestion, []byte(call.Result)); !ok {
				return nil, fmt.Errorf("the request lacks the result %s of %s", call.Result, call.Name)
			}
		}
	}
	return next, nil
}

// lastTicket returns the number after the last marker, and what follows it.
func lastTicket(body []byte) (id int64, rest []byte) {
	for {
		_, after, found := bytes.Cut(body, []byte(marker))
		if !found {
			return id, rest
		}
		var digits []byte
		digits, rest, _ = bytes.Cut(after, []byte(" "))
		id, _ = strconv.ParseInt(string(digits), 10, 64) // No script has the id 0.
		body = rest
	}
}
