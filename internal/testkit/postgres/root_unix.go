//go:build unix

package postgres

import (
	"os"
	"os/exec"
	"syscall"
)

// leaveRoot gives command and its folder to nobody, since PostgreSQL refuses to run as root.
func leaveRoot(command *exec.Cmd) error {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return os.Chown(command.Dir, nobody, nobody)
}
