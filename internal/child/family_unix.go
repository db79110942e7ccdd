//go:build unix

package child

import (
	"errors"
	"io/fs"
	"os/exec"
	"sync"
	"syscall"
)

// guardScript kills its process group when its input ends. Only the service
// holds the other end, which the kernel closes however the service dies.
const guardScript = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// family is a process group. A guard leads it, so that it ends even if the
// service is killed, and so that its id is not reused while we may signal it.
type family struct {
	mu    sync.Mutex
	group int       // Zero once the family was killed.
	guard *exec.Cmd // Nil on a machine with no shell.
}

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := &family{}
	// Without a shell there are no wrapper scripts either, and the parent-death signal will do.
	if err := f.startGuard(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		f.kill()
		return nil, err
	}
	if f.guard == nil {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

func (f *family) startGuard() error {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard keeps our end open until its Wait.
		return err
	}
	if err := guard.Start(); err != nil {
		return err
	}
	f.guard, f.group = guard, guard.Process.Pid
	return nil
}

func (f *family) terminate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group != 0 {
		_ = syscall.Kill(-f.group, syscall.SIGTERM)
	}
}

func (f *family) kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group == 0 {
		return
	}
	_ = syscall.Kill(-f.group, syscall.SIGKILL)
	f.group = 0
	if f.guard != nil {
		_ = f.guard.Wait()
	}
}
