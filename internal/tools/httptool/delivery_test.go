package httptool_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"toolchat/internal/registry"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/remote/remotetest"
)

// asWrite also asks for retries, which a write must not get.
var asWrite = registry.Rule{Match: "it", Effect: registry.Write, Retries: new(3)}

func hangUp() { panic(http.ErrAbortHandler) }

func countOf(server *remotetest.Server, part string) (count int) {
	for _, request := range server.Requests() {
		if strings.Contains(request.Line, part) {
			count++
		}
	}
	return count
}

func TestWriteIsSentOnceWhateverHappensAfterItsCommit(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/commit/again")
			w.WriteHeader(code)
		}
	}
	for name, c := range map[string]struct {
		after http.HandlerFunc
		want  registry.Status
	}{
		"hang up": {func(http.ResponseWriter, *http.Request) { hangUp() }, registry.OutcomeUnknown},
		"stall":   {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, registry.OutcomeUnknown},
		"cut off": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"done":`)
			w.(http.Flusher).Flush()
			hangUp()
		}, registry.OutcomeUnknown},
		"302": {status(302), registry.OutcomeUnknown}, "303": {status(303), registry.OK},
		"307": {status(307), registry.Failed}, "308": {status(308), registry.Failed},
		"502": {status(502), registry.OutcomeUnknown}, "504": {status(504), registry.OutcomeUnknown},
		"429": {status(429), registry.Failed}, "500": {status(500), registry.Failed}, "503": {status(503), registry.Failed},
	} {
		for _, method := range []string{"POST", "DELETE", "GET"} {
			t.Run(name+" "+method, func(t *testing.T) {
				t.Parallel()
				server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path != "/warm" {
						c.after(w, r)
					}
				})
				rule := asWrite
				if name == "stall" {
					rule.Timeout = new(time.Second)
				}
				it := caller(t, httptool.Config{Method: method, URL: server.URL + "/{id}"}, rule)
				expect(t, it, `{"id":"warm"}`, registry.OK, "") // Go only resends on a connection that it has used before.
				expect(t, it, `{"id":"commit"}`, c.want, "")
				if got := countOf(server, "/commit"); got != 1 {
					t.Errorf("the write arrived %d times", got)
				}
			})
		}
	}
}

// Go's transport takes this reset for a sign that nothing was done.
func TestWriteIsSentOnceAfterAnHTTP2ProtocolError(t *testing.T) {
	var arrived atomic.Int32
	resetEach := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				arrived.Add(1)
				err = framer.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeProtocol)
			}
		}
	}
	server := remotetest.NewServer(t, nil, func(s *httptest.Server) {
		s.EnableHTTP2 = true
		s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": resetEach}
	})
	transport := remotetest.Transport(t)
	transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	for i, method := range []string{"POST", "DELETE"} {
		tools, err := httptool.Tools(map[string]httptool.Config{"it": {Method: method, URL: server.URL}}, transport)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, remotetest.NewCaller(t, tools), `{}`, registry.OutcomeUnknown, "connection was lost")
		if got := int(arrived.Load()); got != i+1 {
			t.Fatalf("%d writes arrived %d times", i+1, got)
		}
	}
}

func TestWriteThatNeverLeftIsAPlainError(t *testing.T) {
	closed := remotetest.NewServer(t, nil)
	closed.Close()
	untrusted := remotetest.NewServer(t, nil, func(s *httptest.Server) {
		s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	})
	for address, reason := range map[string]string{closed.URL: "the connection was refused", untrusted.URL: "the TLS certificate is"} {
		status, text := caller(t, httptool.Config{Method: "POST", URL: address + "/pay?key=hunter2"}).Call("it", `{}`)
		if status != registry.Failed || !strings.Contains(text, "was not sent: "+reason) || strings.Contains(text, "hunter2") || strings.Contains(text, "127.0.0.1") {
			t.Errorf("got %s %q, want %q and no address", status, text, reason)
		}
	}
}

func TestReadSurvivesAStaleConnection(t *testing.T) {
	var count atomic.Int32
	server := remotetest.NewServer(t, func(http.ResponseWriter, *http.Request) {
		if count.Add(1) == 2 {
			hangUp()
		}
	})
	it := caller(t, httptool.Config{URL: server.URL})
	expect(t, it, `{}`, registry.OK, "")
	expect(t, it, `{}`, registry.OK, "")
}

func TestIdempotencyKeyIsTheSameForEachAttemptAndDiffersBetweenCalls(t *testing.T) {
	var count atomic.Int32
	server := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) {
		if count.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	it := caller(t, httptool.Config{Method: "PUT", URL: server.URL}, registry.Rule{Match: "it", Effect: registry.Idempotent, Retries: new(1)})
	expect(t, it, `{}`, registry.OK, "")
	it.Scope.RunID = "run_2"
	expect(t, it, `{}`, registry.OK, "")
	var keys []string
	for _, request := range server.Requests() {
		keys = append(keys, request.Header.Get("Idempotency-Key"))
	}
	if len(keys) != 3 || keys[0] == "" || keys[0] != keys[1] || keys[1] == keys[2] {
		t.Errorf("got the keys %q", keys)
	}
}

func TestRedirectsStayOnTheOrigin(t *testing.T) {
	other := remotetest.NewServer(t, nil)
	server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		target := map[string]string{
			"/near": "/end", "/loop": "/loop", "/port": other.URL, "/scheme": "https://" + r.Host + "/end",
			"/host": strings.Replace("http://"+r.Host, "127.0.0.1", "localhost", 1) + "/end",
		}[r.URL.Path]
		if target == "" {
			fmt.Fprint(w, "the end")
			return
		}
		http.Redirect(w, r, target, http.StatusFound)
	})
	it := caller(t, httptool.Config{URL: server.URL + "/{id}"})
	expect(t, it, `{"id":"near"}`, registry.OK, "the end")
	for _, id := range []string{"loop", "port", "scheme", "host"} {
		expect(t, it, `{"id":"`+id+`"}`, registry.Failed, "HTTP 302 Found. The redirect was not followed")
	}
	if len(other.Requests()) > 0 || countOf(server, "/end") != 1 {
		t.Error("a redirect to another origin was followed")
	}
}
