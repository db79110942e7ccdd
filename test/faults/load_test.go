//go:build external

package faults

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"toolchat/internal/provider/providertest"
)

func TestHoldsFiveThousandStreams(t *testing.T) {
	heavy(t)
	const streams, mostBytesEach = 5000, 160 << 10
	finish := make(chan struct{})
	s := start(t, configFor(providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		return providertest.Handle(func(out http.ResponseWriter, r *http.Request) {
			_ = sendText(out, "Hello ")
			select {
			case <-finish:
				_ = sendText(out, request.Last().Content)
				endText(out)
			case <-r.Context().Done():
			}
		})
	})))
	idle := s.metrics()

	var outcomes tally
	var opened, ended sync.WaitGroup
	opening := make(chan struct{}, 100) // More at once could overflow a listener's backlog.
	opened.Add(streams)
	for i := range streams {
		opening <- struct{}{}
		ended.Go(func() {
			name := fmt.Sprint("client ", i)
			got := holdStream(s, name, sync.OnceFunc(func() { <-opening; opened.Done() }))
			if got.run().Get("output").Str == "Hello "+name {
				outcomes.add("whole")
			} else {
				outcomes.add(got.String())
			}
		})
	}
	opened.Wait()
	full := s.metrics()
	close(finish)
	ended.Wait()

	if active := full.sum("toolchat_runs_active"); active != streams || outcomes.of("whole") != streams {
		t.Fatalf("%d of %d streams were open at once, and they ended so: %.3000s", active, streams, &outcomes)
	}
	const resident = "process_resident_memory_bytes"
	each := (full.sum(resident) - idle.sum(resident)) / streams
	t.Logf("%d MiB resident when idle and %d MiB with %d streams: %d KiB each; %d goroutines, %d descriptors",
		idle.sum(resident)/mebibyte, full.sum(resident)/mebibyte, streams, each>>10, full.sum("go_goroutines"), full.sum("process_open_fds"))
	if each <= 0 || each > mostBytesEach {
		t.Errorf("a stream takes %d bytes, want at most %d", each, mostBytesEach)
	}
	s.awaitMetric(0, "toolchat_runs_active")
}

// holdStream calls open once the first text has come or cannot come, and returns the rest of the stream.
func holdStream(s *service, name string, open func()) reply {
	defer open()
	response, err := s.open("/v1/chat", object{"stream": true, "messages": []object{{"role": "user", "content": name}}})
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	for line := ""; err == nil && !strings.Contains(line, "Hello"); {
		line, err = events.ReadString('\n')
	}
	open()
	rest, err := io.ReadAll(events)
	return reply{status: response.StatusCode, header: response.Header, body: string(rest), err: err}
}

// The model holds every run that fills a limit, so a refusal that comes at all has not waited in a queue.
func TestOverloadIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const key, room = "a-key-for-the-overload-test", 4
	padding := strings.Repeat("x", mebibyte-1000)
	for name, test := range map[string]struct {
		limits, rights object
		fields         []any
		status         int
	}{
		"runs of the process": {limits: object{"max_concurrent_runs": room}, status: http.StatusServiceUnavailable},
		"bytes of the process": {
			limits: object{"max_body_bytes": mebibyte, "max_buffered_bytes": room * mebibyte},
			fields: []any{"stop", []string{padding}}, status: http.StatusServiceUnavailable,
		},
		"runs of a key": {rights: object{"concurrent_runs": room}, status: http.StatusTooManyRequests},
	} {
		t.Run(name, func(t *testing.T) {
			arrived, release := make(chan struct{}, 1000), make(chan struct{})
			w := newWorld(t, func(v visit) {
				arrived <- struct{}{}
				select {
				case <-release:
				case <-v.ctx.Done():
				}
			})
			rights := object{"key": key}
			maps.Copy(rights, test.rights)
			c := w.config()
			c.Limits, c.Keys = test.limits, object{"web": rights}
			s := start(t, c)
			web := s.with("Authorization", "Bearer "+key)

			script, held := newScript("held"), make(chan reply, room)
			for range room {
				go func() { held <- web.chat(script.request(test.fields...)) }()
				await(t, "a run to reach the model", arrived)
			}
			for i := range 40 {
				path := []string{"/v1/chat", "/v1/chat/completions"}[i%2]
				got := web.post(path, script.request(append([]any{"stream", i%4 < 2}, test.fields...)...))
				if got.status != test.status || got.header.Get("Retry-After") == "" || got.header.Get("X-Should-Retry") != "true" {
					t.Fatalf("%s: got %v with %v, want a %d with Retry-After", path, got, got.header, test.status)
				}
			}
			if got := s.get("/healthz"); got.status != http.StatusOK {
				t.Errorf("/healthz under overload: %v", got)
			}
			close(release)
			for range room {
				if got := await(t, "a held run", held); !got.answers(script) {
					t.Errorf("a run that had been let in: %v", got)
				}
			}
			if got := web.chat(script.request(test.fields...)); !got.answers(script) {
				t.Errorf("after the overload: %v", got)
			}
		})
	}
}
