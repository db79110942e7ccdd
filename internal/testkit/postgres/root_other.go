//go:build !unix

package postgres

import "os/exec"

func leaveRoot(*exec.Cmd) error { return nil }
