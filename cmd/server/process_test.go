package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// binary is the real program, which these tests run as a user would.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "toolchat-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "toolchat")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -w -X main.version=1.2.3", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// output collects what a process prints, and wakes those who wait for more.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
	grew chan struct{}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grew <- struct{}{}:
	default:
	}
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	out    *output
	exited chan struct{}
	// url is set for a service.
	url string
}

// launch starts a program in dir, with no variables but those given, and ends it with the test.
func launch(t *testing.T, dir string, env []string, program string, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(program, args...), out: &output{grew: make(chan struct{}, 1)}, exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = dir, p.out, p.out, time.Second
	p.cmd.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // The tests read the exit code.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

const patience = time.Minute

// await returns the first submatch of pattern, once the process has printed it.
func (p *process) await(pattern string) string {
	p.t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(patience)
	for ended := false; ; {
		if match := wanted.FindStringSubmatch(p.out.String()); match != nil {
			return match[len(match)-1]
		}
		if ended {
			p.t.Fatalf("never printed %s:\n%s", pattern, p.out)
		}
		select {
		case <-p.out.grew:
		case <-p.exited:
			ended = true
		case <-timeout:
			ended = true
		}
	}
}

// expectExit waits for the process to end with code, having printed each of the texts.
func (p *process) expectExit(code int, texts ...string) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("still running:\n%s", p.out)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("exit code %d, want %d:\n%s", got, code, p.out)
	}
	expectIn(p.t, p.out.String(), texts...)
}

func expectIn(t *testing.T, whole string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(whole, text) {
			t.Errorf("no %q in:\n%s", text, whole)
		}
	}
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// folderWith returns a new folder, with a toolchat.yaml unless settings is empty.
func folderWith(t *testing.T, settings string) string {
	t.Helper()
	dir := t.TempDir()
	if settings != "" {
		write(t, filepath.Join(dir, "toolchat.yaml"), settings)
	}
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// noProvider is for commands that ask no model.
const noProvider = "OPENAI_BASE_URL=http://127.0.0.1:1/v1"

// startService serves on a free port, and returns when the service has printed its address.
func startService(t *testing.T, settings, providerURL string, env ...string) *process {
	t.Helper()
	p := launch(t, folderWith(t, settings), append(env, "OPENAI_BASE_URL="+providerURL), binary, "--listen", "127.0.0.1:0")
	p.url = p.await(`curl .*?(http://127\.0\.0\.1:\d+)`)
	return p
}

// send returns the reply's body, or the error's text. header is names and values.
func (p *process) send(method, path, body string, header ...string) string {
	request, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (p *process) get(path string) string { return p.send(http.MethodGet, path, "") }

func (p *process) ask(question string, header ...string) string {
	return p.send(http.MethodPost, "/v1/chat", fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}]}`, question), header...)
}

func expectAnswer(t *testing.T, run, answer string) {
	t.Helper()
	if gjson.Get(run, "output").String() != answer {
		t.Errorf("want the answer %q, got %s", answer, run)
	}
}

// eventually asks until the answer holds text, for states that nothing announces.
func eventually(t *testing.T, ask func() string, text string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		answer := ask()
		if strings.Contains(answer, text) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("no %q in %s", text, answer)
		}
	}
}
