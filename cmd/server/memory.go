package main

import "os"

// ballastBytes is the least that the heap grows by between two collections.
const ballastBytes = 32 << 20

// ballast is never touched, so the system gives it no memory.
var ballast []byte //nolint:unused // Only the garbage collector reads it.

// relaxCollector keeps a small heap from being collected hundreds of times a
// second. Unlike a higher GOGC, it lets a large heap grow no further than usual.
func relaxCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastBytes)
	}
}
