// Package child starts programs that see none of the service's secrets and that
// end, with all that they started, no later than the service does.
package child

import (
	"os"
	"os/exec"
	"time"
)

// inherited names the variables that a program needs to find its files, speak
// the user's language and trust the machine's certificates.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	// Windows
	"APPDATA", "LOCALAPPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// Process is a running program and its descendants.
type Process struct {
	family *family
	done   chan struct{}
	err    error
}

// Start starts cmd, which comes from exec.Command; do not call its Wait. The
// program gets cmd.Env and a small base set of variables, not the service's
// environment. When it exits, the descendants that it leaves are killed.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.Env = append(baseEnvironment(), cmd.Env...)
	// A descendant may hold the program's output open after it has exited.
	cmd.WaitDelay = 200 * time.Millisecond
	family, err := startFamily(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{family: family, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); cmd.ProcessState != nil {
			p.err = &exec.ExitError{ProcessState: cmd.ProcessState}
		}
		family.kill()
	}()
	return p, nil
}

// Done is closed when the program has exited and its descendants were killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err waits for Done and says how the program ended, such as "exit status 1".
// It is never nil, since these programs are not meant to end.
func (p *Process) Err() error {
	<-p.done
	return p.err
}

// Stop asks the program and its descendants to end, kills them after grace, and
// waits. It may be called at any time and more than once.
func (p *Process) Stop(grace time.Duration) {
	p.family.terminate()
	select {
	case <-p.done:
	case <-time.After(grace):
		p.family.kill()
		<-p.done
	}
}

func baseEnvironment() []string {
	// Never nil, which would stand for the whole environment.
	environment := []string{}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}
