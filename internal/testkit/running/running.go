// Package running starts the service as its users do, through make, a binary or
// a container, for tests that treat it as a closed box.
package running

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolchat/internal/child"
)

// patience covers a cold build on a busy machine.
const patience = 10 * time.Minute

// Service is a started command and all that it has printed.
type Service struct {
	// URL is the address in the curl line that the service printed.
	URL string

	t       testing.TB
	process *child.Process
	mu      sync.Mutex
	output  bytes.Buffer
	printed chan struct{}
}

// Start runs cmd until the test ends, and waits until the service listens. Of
// the environment, the command gets only cmd.Env, the basics and Go's settings.
func Start(t testing.TB, cmd *exec.Cmd) *Service {
	t.Helper()
	s := &Service{t: t, printed: make(chan struct{}, 1)}
	cmd.Stdout, cmd.Stderr = s, s
	goSettings := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "GO") })
	cmd.Env = append(goSettings, cmd.Env...)
	var err error
	if s.process, err = child.Start(cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	s.URL = s.Await(`(http://\S+)/v1/chat`)[1]
	return s
}

// Write collects the command's output.
func (s *Service) Write(chunk []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.printed <- struct{}{}:
	default:
	}
	return s.output.Write(chunk)
}

// Await waits until the output matches the pattern, and returns the match and its groups.
func (s *Service) Await(pattern string) []string {
	s.t.Helper()
	wanted, limit := regexp.MustCompile(pattern), time.After(patience)
	for hopeless := false; ; {
		s.mu.Lock()
		output := s.output.String()
		s.mu.Unlock()
		if match := wanted.FindStringSubmatch(output); match != nil {
			return match
		}
		if hopeless {
			s.t.Fatalf("the service never printed %q, only:\n%s", pattern, output)
		}
		select {
		case <-s.printed:
		case <-s.process.Done():
			hopeless = true
		case <-limit:
			hopeless = true
		}
	}
}

// Stop sends SIGTERM, and waits until the command has ended.
func (s *Service) Stop() { s.process.Stop(30 * time.Second) }

// Output runs a command to its end and returns its standard output. A failure fails the test.
func Output(t testing.TB, name string, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// Checkout returns the repository's root.
func Checkout(t testing.TB) string {
	t.Helper()
	return filepath.Dir(Output(t, "go", "env", "GOMOD"))
}
