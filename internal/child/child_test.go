//go:build unix

package child_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"toolchat/internal/child"
)

// stubborn is a wrapper and a grandchild that heed neither SIGTERM nor their input.
const stubborn = `trap '' TERM; sleep 60 & echo started; wait`

// TestMain makes the test binary a service with a child when a test asks for that.
func TestMain(m *testing.M) {
	if os.Getenv("BE_A_SERVICE") == "" {
		m.Run()
		return
	}
	cmd := exec.Command("sh", "-c", stubborn)
	cmd.Stdout = os.Stdout
	if process, err := child.Start(cmd); err == nil {
		<-process.Done()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watch calls start and waits for cmd's first line. The function that it returns
// gives the other lines, once every process that shares cmd's output has ended.
func watch(t *testing.T, cmd *exec.Cmd, start func() error) (rest func() string) {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { reader.Close() })
	cmd.Stdout = writer
	must(t, errors.Join(start(), writer.Close(), reader.SetReadDeadline(time.Now().Add(30*time.Second))))
	output := bufio.NewReader(reader)
	_, err = output.ReadString('\n')
	must(t, err)
	return func() string {
		lines, err := io.ReadAll(output)
		if err != nil {
			t.Fatalf("a descendant is still running: %v", err)
		}
		return string(lines)
	}
}

func shell(t *testing.T, script string, env ...string) (process *child.Process, rest func() string) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Env = env
	rest = watch(t, cmd, func() (err error) {
		process, err = child.Start(cmd)
		return err
	})
	return process, rest
}

func TestStopAsksFirst(t *testing.T) {
	process, rest := shell(t, `trap 'echo asked; exit 0' TERM; echo started; while :; do sleep 0.05; done`)
	process.Stop(time.Minute)
	if said := rest(); said != "asked\n" {
		t.Errorf("it said %q", said)
	}
}

func TestStopKillsWhatDoesNotListen(t *testing.T) {
	process, rest := shell(t, stubborn)
	process.Stop(10 * time.Millisecond)
	process.Stop(10 * time.Millisecond)
	if rest(); process.Err().Error() != "signal: killed" {
		t.Error(process.Err())
	}
}

func TestExitTakesDescendantsAlong(t *testing.T) {
	process, rest := shell(t, `sleep 60 & echo started; exit 3`)
	if rest(); process.Err().Error() != "exit status 3" {
		t.Error(process.Err())
	}
}

func TestNothingOutlivesAKilledService(t *testing.T) {
	service := exec.Command(os.Args[0])
	service.Env = append(os.Environ(), "BE_A_SERVICE=1")
	rest := watch(t, service, service.Start)
	must(t, service.Process.Kill())
	if rest(); service.Wait() == nil {
		t.Error("the service was not killed")
	}
}

func TestEnvironmentIsTheBaseSetAndItsOwn(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-of-the-service")
	t.Setenv("TZ", "UTC")
	_, rest := shell(t, `echo started; env`, "HOME=/own")
	if env := rest(); strings.Contains(env, "sk-of-the-service") || !strings.Contains(env, "TZ=UTC\n") || !strings.Contains(env, "HOME=/own\n") {
		t.Error(env)
	}
}

func TestMissingProgram(t *testing.T) {
	if _, err := child.Start(exec.Command("no-such-program")); !errors.Is(err, exec.ErrNotFound) {
		t.Error(err)
	}
}
