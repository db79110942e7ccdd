package httptool_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"toolchat/internal/registry"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/remote"
	"toolchat/internal/tools/remote/remotetest"
)

func TestRepliesBecomeText(t *testing.T) {
	for _, c := range []struct {
		code                    int
		contentType, body, want string
	}{
		{200, "application/json", `{"id":9007199254740993}`, `{"id":9007199254740993}`},
		{200, "application/json; charset=utf-8", "\uFEFF{}", "{}"},
		{200, "text/plain; charset=ISO-8859-1", "caf\xe9", "café"},
		{200, "text/csv; charset=Shift_JIS", "\x93\x8c\x8b\x9e", "東京"},
		{200, "text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{200, "application/octet-stream", "plain after all", "plain after all"},
		{200, "application/octet-stream", "\x00\x01\x02", "[3 bytes of application/octet-stream, which is not text and cannot be shown]"},
		{200, "image/png", "\x89PNG", "[4 bytes of image/png, which is not text and cannot be shown]"},
		{204, "", "", "HTTP 204 No Content"},
		{201, "", "\n", "HTTP 201 Created. Location: /orders/7"},
		{404, "", "", "Error: it failed: HTTP 404 Not Found"},
		{422, "application/problem+json", `{"detail":"no such size"}`, `Error: it failed: HTTP 422 Unprocessable Entity: {"detail":"no such size"}`},
		{429, "text/plain", "slow down\n", "Error: it failed: HTTP 429 Too Many Requests (Retry-After: 3): slow down"},
		{500, "text/html", "<style>p{}</style><script>x()</script><h1>Disk\n full</h1><p>a &amp; b", "Error: it failed: HTTP 500 Internal Server Error: Disk full a & b"},
	} {
		server := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			switch c.code {
			case http.StatusCreated:
				w.Header().Set("Location", "/orders/7?signature=abc")
			case http.StatusTooManyRequests:
				w.Header().Set("Retry-After", "3")
			}
			w.WriteHeader(c.code)
			fmt.Fprint(w, c.body)
		})
		if status, text := caller(t, httptool.Config{URL: server.URL}).Call("it", `{}`); text != c.want || (status == registry.OK) != (c.code < 300) {
			t.Errorf("%d %s: got %s %q, want %q", c.code, c.contentType, status, text, c.want)
		}
	}
}

// megabytes serves a result of as many MiB as the path says.
func megabytes(w http.ResponseWriter, r *http.Request) {
	count, _ := strconv.Atoi(r.URL.Path[1:])
	out := io.Writer(w)
	switch r.URL.Query().Get("q") {
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer packer.Close()
		out = packer
	case "announced":
		w.Header().Set("Content-Length", strconv.Itoa(count<<20))
	}
	chunk := []byte(strings.Repeat("x", 1<<20))
	for range count {
		if _, err := out.Write(chunk); err != nil {
			return
		}
	}
}

func TestRepliesAreReadUpToTheCap(t *testing.T) {
	server := remotetest.NewServer(t, megabytes)
	read := caller(t, httptool.Config{URL: server.URL + "/{id}"})
	expect(t, read, `{"id":5}`, registry.OK, "of 5242880 bytes omitted")
	expect(t, read, `{"id":65,"q":"gzip"}`, registry.Failed, "larger than 64 MiB")
	expect(t, read, `{"id":65,"q":"announced"}`, registry.Failed, "larger than 64 MiB")
	// A write has happened, however much it has to say.
	expect(t, caller(t, httptool.Config{Method: "DELETE", URL: server.URL + "/{id}"}), `{"id":65,"q":"announced"}`, registry.OK, "HTTP 200 OK. The reply is larger")
	expect(t, caller(t, httptool.Config{Method: "HEAD", URL: server.URL + "/{id}"}), `{"id":65,"q":"announced"}`, registry.OK, "HTTP 200 OK")
}

func BenchmarkReply(b *testing.B) {
	server := remotetest.NewServer(b, megabytes)
	for _, size := range []string{"5", "50"} {
		tools, err := httptool.Tools(map[string]httptool.Config{
			"it": {URL: server.URL + "/" + size, Auth: remote.Auth{Headers: map[string]string{"Authorization": "Bearer hunter2"}}},
		}, remotetest.Transport(b))
		if err != nil {
			b.Fatal(err)
		}
		it := remotetest.NewCaller(b, tools)
		b.Run(size+"MiB", func(b *testing.B) {
			for b.Loop() {
				if status, text := it.Call("it", `{}`); status != registry.OK {
					b.Fatal(text)
				}
			}
		})
	}
}
