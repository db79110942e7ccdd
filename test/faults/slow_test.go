//go:build external

package faults

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolchat/internal/provider/providertest"
)

func TestTricklingClientsAreDropped(t *testing.T) {
	t.Parallel()
	const clients, mostBytesEach = 100, 128 << 10
	for name, opening := range map[string]string{
		"header": "POST /v1/chat HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
		"body":   fmt.Sprintf("POST /v1/chat HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{", 30*mebibyte),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, newWorld(t, passBy).config())
			idle, began := s.liveHeap(), time.Now()
			ended := make(chan error, clients)
			for range clients {
				l, err := s.dial()
				must(t, err)
				go func() { ended <- trickle(l, opening) }()
			}
			if script := newScript("quick", "read"); !s.chat(script.request()).answers(script) {
				t.Error("slow clients kept another from its answer")
			}
			each := (s.liveHeap() - idle) / clients
			if each > mostBytesEach {
				t.Errorf("a slow client holds %d bytes, want at most %d", each, mostBytesEach)
			}
			for range clients {
				if err := await(t, "a client to be dropped", ended); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatal("a client was never dropped")
				}
			}
			t.Logf("each held %d KiB, and all were dropped after %.0f s", each>>10, time.Since(began).Seconds())
		})
	}
}

// trickle sends a byte a second until the service closes the line.
func trickle(l *line, opening string) error {
	defer l.Close()
	go func() {
		for _, err := io.WriteString(l, opening); err == nil; _, err = io.WriteString(l, " ") {
			time.Sleep(time.Second)
		}
	}()
	_, err := io.Copy(io.Discard, l)
	return err
}

func TestAStreamThatIsNotReadHoldsUpItsModelAndIsDropped(t *testing.T) {
	t.Parallel()
	// The sockets on the way hold some of it, in the kernel.
	const offered, mostTaken = 512 * mebibyte, 64 * mebibyte
	var taken atomic.Int64
	hungUp := make(chan struct{})
	c := configFor(providertest.New(t, providertest.Handle(func(out http.ResponseWriter, _ *http.Request) {
		defer close(hungUp)
		for piece := strings.Repeat("word ", 2000); taken.Load() < offered && sendText(out, piece) == nil; {
			taken.Add(int64(len(piece)))
		}
	})))
	c.Providers.Default["max_reply_bytes"] = 2 * offered
	s := start(t, c)
	l, err := s.dial()
	must(t, err)
	defer l.Close()
	began := time.Now()
	must(t, l.send(newScript("endless").request("stream", true)))

	await(t, "the service to hang up on the model", hungUp)
	s.awaitMetric(1, "toolchat_runs_total", "status", "cancelled")
	t.Logf("dropped after %.0f s, when the model had sent %d MiB", time.Since(began).Seconds(), taken.Load()/mebibyte)
	if taken.Load() > mostTaken {
		t.Errorf("the service went on reading for a client that did not")
	}
	if got, _ := l.receive(); !errors.Is(got.err, io.ErrUnexpectedEOF) {
		t.Errorf("want a stream that was cut off, got %v", got)
	}
}

func TestAReplyThatIsNotReadIsDropped(t *testing.T) {
	t.Parallel()
	const size = 24 * mebibyte // More than the sockets hold.
	s := start(t, configFor(providertest.New(t, providertest.Text("Long."))))
	idle := s.liveHeap()
	l, err := s.dial()
	must(t, err)
	defer l.Close()
	must(t, l.send(object{"messages": []object{{"role": "user", "content": strings.Repeat("x", size)}}}))

	s.awaitMetric(1, "toolchat_http_requests_total", "route", "/v1/chat")
	if kept := s.liveHeap() - idle; kept > size/4 {
		t.Errorf("%d bytes are still held", kept)
	}
	if got, _ := l.receive(); !errors.Is(got.err, io.ErrUnexpectedEOF) {
		t.Errorf("want a reply that was cut off, got %v", got)
	}
}

func TestAStoredRunOutlivesAClientThatDoesNotRead(t *testing.T) {
	t.Parallel()
	const pieces, pieceBytes = 1500, 10_000 // More than the sockets hold.
	// The lease is far shorter than the wait for the client, and the model may be asked only once.
	s := start(t, configFor(providertest.New(t, providertest.Handle(func(out http.ResponseWriter, _ *http.Request) {
		for range pieces {
			_ = sendText(out, strings.Repeat("x", pieceBytes))
		}
		endText(out)
	}))), shortLease)
	response, err := s.open("/v1/chat", newScript("long").request("stream", true, "store", true))
	must(t, err)
	defer response.Body.Close()

	run, err := finish(func() client { return s.client }, response.Header.Get("X-Run-Id"))
	must(t, err)
	if status, length := run.Get("status").Str, len(run.Get("output").Str); status != "completed" || length != pieces*pieceBytes {
		t.Errorf("the run is %s, with %d bytes of output", status, length)
	}
}
