package provider_test

import (
	"compress/gzip"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func greet(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	out := io.Writer(w)
	if r.Header.Get("X-Zip") != "" {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		out = zipped
	}
	if strings.Contains(string(request), `"stream":true`) {
		_, _ = io.WriteString(out, delta(`"content":"hi"`)+done)
		_ = http.NewResponseController(w).Flush()
	} else {
		_, _ = io.WriteString(out, whole(`"content":"hi"`))
	}
}

func TestOneConnectionServesReplyAfterReply(t *testing.T) {
	for _, protocol := range []string{"plain", "TLS", "HTTP/2", "proxy"} {
		for _, zip := range []string{"", "yes"} {
			var connections atomic.Int32
			server, transport := httptest.NewUnstartedServer(http.HandlerFunc(greet)), provider.NewTransport()
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					connections.Add(1)
				}
			}
			if server.EnableHTTP2 = protocol == "HTTP/2"; server.EnableHTTP2 || protocol == "TLS" {
				server.StartTLS()
				transport.Standard.TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
			} else {
				server.Start()
			}
			t.Cleanup(server.Close)
			config := provider.Config{BaseURL: server.URL, Headers: map[string]string{"X-Zip": zip}}
			if protocol == "proxy" {
				gone := httptest.NewServer(nil)
				gone.Close()
				config.BaseURL, transport.Standard.Proxy = gone.URL, func(*http.Request) (*url.URL, error) { return url.Parse(server.URL) }
			}
			settings := only(config)
			settings.HTTP = transport
			r := startWith(t, modelOf(t, settings, pt.Model), says("user", strings.Repeat("long ", 60_000)))
			for range 3 {
				equal(t, protocol+" text", r.step().Message.Text(), "hi")
				r.stream()
			}
			equal(t, protocol+" connections", connections.Load(), 1)
		}
	}
}

func TestAConnectionThatClosedWhileIdleCostsNoRetry(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(greet))
	t.Cleanup(server.Close)
	r := start(t, provider.Config{BaseURL: server.URL, Retries: new(0)})
	for range 3 {
		equal(t, "text", r.step().Message.Text(), "hi")
		server.CloseClientConnections()
	}
}

func TestAnAbandonedReplyNeverReachesTheNextCall(t *testing.T) {
	server := pt.New(t, pt.Raw(whole(`"content":"`+strings.Repeat("x", 50_000)+`"`)), pt.Text("second"))
	r := start(t, provider.Config{BaseURL: server.URL, MaxReplyBytes: 1000, Retries: new(0)})
	r.fail(problem.ProviderError)
	equal(t, "text", r.step().Message.Text(), "second")
}

func TestOddButLegalHTTP(t *testing.T) {
	reply := whole(`"content":"hi"`)
	for response, want := range map[string]string{
		"HTTP/1.0 200 OK\r\n\r\n" + reply:                                 "hi",
		"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n" + reply: "hi",
		"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n" + reply:          "closed early",
		"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + reply:       "protocol",
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 300_000):           "protocol",
		"": "closed early",
	} {
		server := pt.New(t, pt.Handle(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, response)
		}))
		r := start(t, provider.Config{BaseURL: server.URL, Retries: new(0)})
		if got, err := r.session.Complete(t.Context(), &r.Request); err != nil {
			contains(t, "error", err.Error(), want)
		} else {
			equal(t, "text", got.Message.Text(), want)
		}
	}
}

func TestARefusalThatComesBeforeTheRequestsEndIsRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(server.Close)
	start(t, provider.Config{BaseURL: server.URL}, says("user", strings.Repeat("x", 12<<20))).fail(problem.ProviderAuth)
}

func TestAnUntrustedCertificateGetsNoRequest(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	r := start(t, provider.Config{BaseURL: server.URL})
	_, err := r.session.Complete(t.Context(), &r.Request)
	contains(t, "detail", wantProblem(t, err, problem.ProviderUnavailable).Detail, "certificate")
}
