package runs

import (
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	headerLifetime    = time.Hour
	rememberedHeaders = 10_000
)

// headerMemory keeps the headers that a run's owner forwarded, for a run that
// pauses and goes on in this process. They are never stored.
type headerMemory struct {
	mu    sync.Mutex
	byRun *simplelru.LRU[string, rememberedHeader]
}

type rememberedHeader struct {
	header http.Header
	since  time.Time
}

func newHeaderMemory() *headerMemory {
	byRun, _ := simplelru.NewLRU[string, rememberedHeader](rememberedHeaders, nil) // Only a size of 0 fails.
	return &headerMemory{byRun: byRun}
}

func (m *headerMemory) remember(runID string, header http.Header) {
	if len(header) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byRun.Add(runID, rememberedHeader{header, time.Now()})
}

func (m *headerMemory) recall(runID string) http.Header {
	m.mu.Lock()
	defer m.mu.Unlock()
	remembered, _ := m.byRun.Peek(runID)
	return remembered.header
}

func (m *headerMemory) forget(runID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byRun.Remove(runID)
}

func (m *headerMemory) forgetOld() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		if _, oldest, found := m.byRun.GetOldest(); !found || time.Since(oldest.since) < headerLifetime {
			return
		}
		m.byRun.RemoveOldest()
	}
}
