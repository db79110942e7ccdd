package localmodel

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// TestMain lets the test binary stand in for llama.cpp, when it is started under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == programName {
		standInForLlama()
	}
	m.Run()
}

// launch is what the stand-in for llama.cpp tells about itself.
type launch struct {
	PID     int
	Args    []string
	Env     []string
	Weights string
}

func standInForLlama() {
	flags := flag.NewFlagSet(programName, flag.ExitOnError)
	model, host, port := flags.String("model", "", ""), flags.String("host", "", ""), flags.String("port", "", "")
	flags.String("alias", "", "")
	flags.Bool("jinja", false, "")
	_ = flags.Parse(os.Args[1:])
	weights, _ := os.ReadFile(*model)
	if !bytes.HasPrefix(weights, []byte("GGUF")) {
		fmt.Fprint(os.Stderr, "0.00.005.122 I srv main: loading model\n0.00.005.697 E gguf_init: invalid magic characters\n0.00.006.493 E srv main: exiting\n")
		os.Exit(1)
	}
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/v1/launch", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintln(os.Stderr, "0.01.000.000 E srv: failed to parse: a private message")
		_ = json.MarshalWrite(w, launch{os.Getpid(), os.Args, os.Environ(), string(weights)})
	})
	panic(http.ListenAndServe(*host+":"+*port, nil))
}

// withoutLlama hides the machine's own llama.cpp, and returns the only folder on PATH.
func withoutLlama(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	return bin
}

func installLlama(t *testing.T, dir string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	must(t, os.MkdirAll(dir, 0o755))
	must(t, os.Symlink(self, filepath.Join(dir, programName)))
}

// fakeHub serves the repository acme/tiny as Hugging Face does: a paged
// listing, and files behind a redirect, with ranges.
type fakeHub struct {
	files map[string]string
	// serve, if set, may answer the nth request for a file's bytes, and reports whether it did.
	serve func(w http.ResponseWriter, r *http.Request, n int) bool
	token string

	mu     sync.Mutex
	ranges []string // The Range header of each request for a file's bytes.
}

func (h *fakeHub) start(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/models/acme/tiny/tree/main", h.list)
	mux.HandleFunc("GET /acme/tiny/resolve/main/{path...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, strings.Replace(r.URL.EscapedPath(), "/acme/tiny/resolve/main/", "/cdn/", 1), http.StatusFound)
	})
	mux.HandleFunc("GET /cdn/{path...}", func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.ranges = append(h.ranges, r.Header.Get("Range"))
		n := len(h.ranges)
		h.mu.Unlock()
		if h.serve == nil || !h.serve(w, r, n) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(h.files[r.PathValue("path")]))
		}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.token != "" && r.Header.Get("Authorization") != "Bearer "+h.token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("HF_TOKEN", "")
	return server
}

// list gives one file a page.
func (h *fakeHub) list(w http.ResponseWriter, r *http.Request) {
	names := slices.Sorted(maps.Keys(h.files))
	page, _ := strconv.Atoi(r.FormValue("cursor"))
	if page+1 < len(names) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?recursive=true&cursor=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	content := h.files[names[page]]
	fmt.Fprintf(w, `[{"type":"file","oid":"0","path":%q,"size":%d,"lfs":{"oid":"%x","size":%[2]d,"pointerSize":134}}]`,
		names[page], len(content), sha256.Sum256([]byte(content)))
}

func (h *fakeHub) requestedRanges() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.ranges)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
