package main

import (
	"os"
	"runtime/debug"
)

// Go's default would collect a small heap hundreds of times a second, and let a
// large one double although it is mostly text and quick to mark. With these, the
// heap grows by 21 MiB and a third of what is live between two collections.
const (
	ballastBytes = 64 << 20
	gcPercent    = 33
)

// ballast is never touched, so the system gives it no memory.
var ballast []byte //nolint:unused // Only the garbage collector reads it.

// paceCollector does nothing if the operator has tuned the collector. It must
// come first, while the ballast can get pages that need no clearing.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastBytes)
		debug.SetGCPercent(gcPercent)
	}
}
