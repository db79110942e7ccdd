package running

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// Build builds the service into dir and returns the binary's path. It takes no
// testing.TB, so that a TestMain can build once for all its tests.
func Build(dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "toolchat")
	args := append([]string{"build", "-buildvcs=false", "-o", binary}, flags...)
	if output, err := exec.Command("go", append(args, "toolchat/cmd/server")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the service: %w\n%s", err, output)
	}
	return binary, nil
}

// Printed returns the command's output so far.
func (s *Service) Printed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// Wait waits until the command has ended, and returns its exit code: -1 if a signal ended it.
func (s *Service) Wait() int {
	s.t.Helper()
	select {
	case <-s.process.Done():
	case <-time.After(patience):
		s.t.Fatal("the service did not end")
	}
	exit, ok := errors.AsType[*exec.ExitError](s.process.Err())
	if !ok {
		s.t.Fatal(s.process.Err())
	}
	return exit.ExitCode()
}
