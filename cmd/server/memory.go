package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between two collections the heap grows by about headroomBytes, within these
// shares of what is live. Go's fixed 100% would collect a small heap hundreds of
// times a second, and double a large one, which is mostly text and quick to mark.
const (
	headroomBytes = 28 << 20
	leastPercent  = 40
	mostPercent   = 700
)

// paceCollector does nothing if the operator has tuned the collector.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		adjustCollector(0)
	}
}

// adjustCollector runs after each collection, with the percentage in force.
func adjustCollector(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := int(min(max(100*headroomBytes/(live[0].Value.Uint64()+1), leastPercent), mostPercent))
	if wanted > current+current/4 || wanted < current-current/4 { // A change stops the world for a moment.
		debug.SetGCPercent(wanted)
		current = wanted
	}
	runtime.AddCleanup(new([32]byte), adjustCollector, current)
}
