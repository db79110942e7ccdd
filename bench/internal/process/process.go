// Package process runs a server on a core of its own, and reads what it costs.
package process

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 3 * time.Second
)

// Spec says how to run a server.
type Spec struct {
	Command []string
	// Env is all that the server gets, apart from PATH.
	Env []string
	Dir string
	// Log is the file for its output.
	Log  string
	Core int
	// URL is where it will answer /healthz.
	URL string
}

// Process is a running server.
type Process struct {
	Spec
	// Startup is how long it took to answer.
	Startup time.Duration

	pid    int
	cancel context.CancelFunc
	exited chan struct{}
}

// Start returns once the server answers.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	log, err := os.Create(spec.Log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", strconv.Itoa(spec.Core)}, spec.Command...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, spec.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	p := &Process{Spec: spec, pid: cmd.Process.Pid, cancel: cancel, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Its log says why it ended.
		close(p.exited)
	}()
	for !p.answers() {
		select {
		case <-p.exited:
			cancel()
			return nil, fmt.Errorf("%s ended before it answered:\n%s", spec.Command[0], p.LastWords())
		case <-time.After(2 * time.Millisecond):
		}
		if time.Since(began) > startTimeout {
			p.Stop()
		}
	}
	p.Startup = time.Since(began)
	return p, nil
}

func (p *Process) answers() bool {
	client := http.Client{Timeout: time.Second}
	response, err := client.Get(p.URL + "/healthz")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Stop ends the server and waits for it.
func (p *Process) Stop() {
	p.cancel()
	<-p.exited
}

// LastWords is the end of the server's log.
func (p *Process) LastWords() string {
	log, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-1500):])
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
