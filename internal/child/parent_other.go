//go:build unix && !linux

package child

import "syscall"

// dieWithParent leaves the job to the family's guard: there is no parent-death signal here.
func dieWithParent(*syscall.SysProcAttr) {}
