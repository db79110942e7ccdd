//go:build linux

package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU is the user and system time of all the server's threads so far, from the
// scheduler's own count in nanoseconds.
func (p *Process) CPU() (time.Duration, error) {
	const schedulerClock = 2
	var spent unix.Timespec
	err := unix.ClockGettime(int32(^p.pid<<3|schedulerClock), &spent) // As clock_getcpuclockid(3) names it.
	return time.Duration(spent.Nano()), err
}

// PeakMemory is the most resident memory that the server has had, in bytes.
func (p *Process) PeakMemory() (int64, error) {
	value, err := procField(fmt.Sprintf("/proc/%d/status", p.pid), "VmHWM")
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSuffix(value, " kB"), 10, 64)
	return kibibytes << 10, err
}

// Machine describes the hardware.
func Machine() string {
	model, err := procField("/proc/cpuinfo", "model name")
	if err != nil {
		model = "unnamed processor"
	}
	return fmt.Sprintf("%s, %d cores, linux/%s", model, runtime.NumCPU(), runtime.GOARCH)
}

func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

// SplitCores confines this process to one core, and returns another for servers.
func SplitCores() (serverCore int, err error) {
	var allowed, own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, err
	}
	if allowed.Count() < 2 {
		return 0, errors.New("the benchmark needs two cores")
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	own.Set(cores[0])
	runtime.GOMAXPROCS(1)
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return 0, err
	}
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if err := unix.SchedSetaffinity(id, &own); err != nil && !errors.Is(err, unix.ESRCH) {
			return 0, err
		}
	}
	return cores[len(cores)-1], nil
}
