package localmodel

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"toolchat/internal/problem"
)

const tinyWeights = "GGUF, and then the weights of a model" // 37 bytes

// watched is a Server whose console the test reads.
type watched struct {
	*Server
	t     *testing.T
	lines chan string
}

func watch(t *testing.T, model, dataDir string) watched {
	w := watched{t: t, lines: make(chan string, 1000)}
	w.Server = Start(Options{Model: model, DataDir: dataDir, Console: writerFunc(func(line []byte) (int, error) {
		w.lines <- string(line)
		return len(line), nil
	})})
	t.Cleanup(w.Close)
	return w
}

// await returns the next line on the console that holds the text.
func (w watched) await(text string) string {
	w.t.Helper()
	var seen []string
	for limit := time.After(time.Minute); ; {
		select {
		case line := <-w.lines:
			if strings.Contains(line, text) {
				return line
			}
			seen = append(seen, line)
		case <-limit:
			w.t.Fatalf("the console never said %q, only %q", text, seen)
		}
	}
}

// awaitProblem waits for the text on the console, and checks that clients are told the same.
func (w watched) awaitProblem(text string, retryable bool) {
	w.t.Helper()
	w.await(text)
	_, _, err := w.Endpoint()
	if got := problem.From(err); got.Code != problem.ModelNotReady || got.Retryable != retryable ||
		!strings.Contains(got.Detail, text) || !strings.Contains(got.Detail, "OPENAI_API_KEY") {
		w.t.Fatalf("got %#v, want model_not_ready with %q and a cure, retryable %v", got, text, retryable)
	}
}

func (w watched) awaitReady() launch {
	w.t.Helper()
	w.await("is ready")
	baseURL, key, err := w.Endpoint()
	must(w.t, err)
	request, err := http.NewRequest(http.MethodGet, baseURL+"/launch", nil)
	must(w.t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	reply, err := http.DefaultClient.Do(request)
	must(w.t, err)
	defer reply.Body.Close()
	var got launch
	must(w.t, json.UnmarshalRead(reply.Body, &got))
	return got
}

func weightsFile(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "my model.gguf")
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func signal(pid int, sig os.Signal) error {
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Signal(sig)
}

func TestChildGetsItsKeyAndTuningButNoSecrets(t *testing.T) {
	installLlama(t, withoutLlama(t))
	t.Setenv("TOOLCHAT_API_KEY", "secret")
	t.Setenv("LLAMA_ARG_CTX_SIZE", "512")
	server := watch(t, weightsFile(t, tinyWeights), t.TempDir())
	got := server.awaitReady()

	baseURL, key, _ := server.Endpoint()
	if !strings.HasPrefix(baseURL, "http://127.0.0.1:") || len(key) < 20 || strings.Contains(fmt.Sprint(got.Args), key) {
		t.Errorf("served at %s with key %q and arguments %q", baseURL, key, got.Args)
	}
	if slices.Contains(got.Env, "TOOLCHAT_API_KEY=secret") || !slices.Contains(got.Env, "LLAMA_ARG_CTX_SIZE=512") ||
		slices.Contains(got.Env, "LLAMA_ARG_CTX_SIZE=16384") {
		t.Errorf("environment: %q", got.Env)
	}

	server.Close()
	if _, _, err := server.Endpoint(); err == nil || signal(got.PID, syscall.Signal(0)) == nil {
		t.Error("the child outlived Close")
	}
}

func TestCrashedChildIsRestarted(t *testing.T) {
	installLlama(t, withoutLlama(t))
	server := watch(t, weightsFile(t, tinyWeights), t.TempDir())
	first := server.awaitReady()
	must(t, signal(first.PID, os.Kill))
	if line := server.await("being restarted"); !strings.Contains(line, "killed") || strings.Contains(line, "private") {
		t.Errorf("said %q, want how it ended and none of its log", line)
	}
	if server.awaitReady().PID == first.PID {
		t.Error("the same process serves")
	}
}

func TestLlamaIsFoundOnceItIsInstalled(t *testing.T) {
	withoutLlama(t)
	hub := fakeHub{files: map[string]string{"tiny.gguf": tinyWeights}}
	hub.start(t)
	server := watch(t, "acme/tiny", t.TempDir())
	server.awaitProblem("llama.cpp is not installed", false)
	if len(hub.requestedRanges()) > 0 {
		t.Error("weights were downloaded with nothing to run them")
	}
	cache, err := os.UserCacheDir()
	must(t, err)
	installLlama(t, filepath.Join(cache, "toolchat", "llama.cpp", "bin"))
	server.awaitReady()
}

func TestFailureToLoadQuotesTheFirstError(t *testing.T) {
	installLlama(t, withoutLlama(t))
	if line := watch(t, weightsFile(t, "junk"), t.TempDir()).await("could not load"); !strings.Contains(line, "(exit status 1): gguf_init: invalid magic characters;") {
		t.Errorf("said %q", line)
	}
}

func TestWeightsAreDownloadedOnce(t *testing.T) {
	installLlama(t, withoutLlama(t))
	hub := fakeHub{token: "hf_secret", files: map[string]string{
		"README.md":                             "words",
		"Q8_0/tiny #1-Q8_0-00001-of-00002.gguf": tinyWeights,
		"Q8_0/tiny #1-Q8_0-00002-of-00002.gguf": "the rest",
		"tiny-Q4_K_M.gguf":                      "GGUF of another size",
	}}
	hubServer := hub.start(t)
	t.Setenv("HF_TOKEN", "hf_secret\n")
	dataDir := t.TempDir()
	first := watch(t, "acme/tiny:q8_0", dataDir)
	first.await("100% of 45 B")
	if got := first.awaitReady().Weights; got != tinyWeights {
		t.Errorf("serves %q", got)
	}
	if stored, _ := filepath.Glob(filepath.Join(dataDir, "models/acme/tiny/*/*")); len(stored) != 2 {
		t.Errorf("stored %q, want the two shards", stored)
	}

	hubServer.Close()
	if got := watch(t, "acme/tiny:Q8_0", dataDir).awaitReady().Weights; got != tinyWeights {
		t.Errorf("without the hub, serves %q", got)
	}
}

// sendHalf sends the first 20 bytes of tinyWeights, as if they were all to come.
func sendHalf(w http.ResponseWriter) {
	w.Header().Set("Content-Length", fmt.Sprint(len(tinyWeights)))
	_, _ = io.WriteString(w, tinyWeights[:20])
	_ = http.NewResponseController(w).Flush()
}

func TestBrokenDownloadGoesOn(t *testing.T) {
	for name, ignoresRange := range map[string]bool{"with ranges": false, "on a mirror without": true} {
		t.Run(name, func(t *testing.T) {
			installLlama(t, withoutLlama(t))
			hub := fakeHub{files: map[string]string{"tiny.gguf": tinyWeights}, serve: func(w http.ResponseWriter, r *http.Request, n int) bool {
				if n == 1 {
					sendHalf(w)
				} else if ignoresRange {
					r.Header.Del("Range")
				}
				return n == 1
			}}
			hub.start(t)
			got := watch(t, "acme/tiny", t.TempDir()).awaitReady()
			if ranges := hub.requestedRanges(); got.Weights != tinyWeights || !slices.Equal(ranges, []string{"", "bytes=20-"}) {
				t.Errorf("serves %q after asking for %q", got.Weights, ranges)
			}
		})
	}
}

func TestSecondServiceTakesOverADownload(t *testing.T) {
	installLlama(t, withoutLlama(t))
	hub := fakeHub{files: map[string]string{"tiny.gguf": tinyWeights}, serve: func(w http.ResponseWriter, r *http.Request, n int) bool {
		if n == 1 {
			sendHalf(w)
			<-r.Context().Done()
		}
		return n == 1
	}}
	hub.start(t)
	dataDir := t.TempDir()
	first := watch(t, "acme/tiny", dataDir)
	first.awaitProblem("54% of 37 B", true)
	second := watch(t, "acme/tiny", dataDir)
	second.awaitProblem("another process is downloading", true)
	first.Close()
	if got, ranges := second.awaitReady(), hub.requestedRanges(); got.Weights != tinyWeights || !slices.Equal(ranges, []string{"", "bytes=20-"}) {
		t.Errorf("serves %q after asking for %q", got.Weights, ranges)
	}
}

func TestFailuresThatWaitingCannotMend(t *testing.T) {
	corrupt := func(w http.ResponseWriter, _ *http.Request, _ int) bool {
		_, _ = io.WriteString(w, strings.ToUpper(tinyWeights))
		return true
	}
	tiny := map[string]string{"tiny-F16.gguf": tinyWeights}
	for _, test := range []struct {
		name, model, want string
		hub               *fakeHub
	}{
		{"missing file", "models/gone.gguf", "neither a file that exists nor a Hugging Face name", &fakeHub{}},
		{"climbing name", "../tiny", "neither a file", &fakeHub{}},
		{"unknown repository", "acme/other", "refused the download of acme/other with status 404", &fakeHub{}},
		{"gated repository", "acme/tiny", "set HF_TOKEN", &fakeHub{token: "hf_secret"}},
		{"no GGUF", "acme/tiny", "has no GGUF file", &fakeHub{files: map[string]string{"model.safetensors": "x"}}},
		{"unknown quantisation", "acme/tiny:Q2_K", "name one of tiny-F16.gguf", &fakeHub{files: tiny}},
		{"corrupt download", "acme/tiny", "checksum", &fakeHub{files: tiny, serve: corrupt}},
	} {
		t.Run(test.name, func(t *testing.T) {
			installLlama(t, withoutLlama(t))
			test.hub.start(t)
			dataDir := t.TempDir()
			watch(t, test.model, dataDir).awaitProblem(test.want, false)
			if stored, _ := filepath.Glob(filepath.Join(dataDir, "models/*/*/*/*.gguf")); len(stored) > 0 {
				t.Errorf("stored %q", stored)
			}
		})
	}
}

func TestChoose(t *testing.T) {
	var listed []hubFile
	for _, name := range []string{"mmproj-F16.gguf", "M-UD-Q4_K_M.gguf", "M-Q4_K_M.gguf", "M-BF16.gguf", "M-IQ4_K.gguf", "m.q4_k.gguf", "M-F16.gguf"} {
		listed = append(listed, hubFile{Path: name})
	}
	for quant, want := range map[string]string{
		"": "M-Q4_K_M.gguf", "UD-Q4_K_M": "M-UD-Q4_K_M.gguf", "f16": "M-F16.gguf", "Q4_K": "m.q4_k.gguf", "M-BF16.gguf": "M-BF16.gguf",
	} {
		if got, err := choose(listed, quant); err != nil || len(got) != 1 || got[0].Path != want {
			t.Errorf("choose(%q) = %v, %v; want %s", quant, got, err, want)
		}
	}
}
