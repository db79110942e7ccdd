//go:build !linux

package process

import (
	"errors"
	"runtime"
	"time"
)

var errNeedsLinux = errors.New("the benchmark pins processes to cores, which needs Linux; run it in a container")

// CPU needs Linux.
func (*Process) CPU() (time.Duration, error) { return 0, errNeedsLinux }

// PeakMemory needs Linux.
func (*Process) PeakMemory() (int64, error) { return 0, errNeedsLinux }

// Machine describes the hardware.
func Machine() string { return runtime.GOOS + "/" + runtime.GOARCH }

// SplitCores needs Linux.
func SplitCores() (int, error) { return 0, errNeedsLinux }
