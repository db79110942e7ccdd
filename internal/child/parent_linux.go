package child

import "syscall"

// dieWithParent also covers a program that leaves its process group.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
