package runs

import (
	"maps"
	"slices"
	"sync"

	"toolchat/internal/toolcall"
)

// holds are the runs that this process drives.
type holds struct {
	mu    sync.Mutex
	byRun map[string]*hold
}

// add stops an earlier hold on the same run, whose lease has passed to h.
func (hs *holds) add(h *hold) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.byRun == nil {
		hs.byRun = map[string]*hold{}
	}
	if other := hs.byRun[h.lease.RunID]; other != nil {
		if other.currentLease().Epoch > h.lease.Epoch {
			h.cancel(toolcall.ErrSuspended)
			return
		}
		other.cancel(toolcall.ErrSuspended)
	}
	hs.byRun[h.lease.RunID] = h
}

func (hs *holds) remove(h *hold) {
	id := h.currentLease().RunID
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.byRun[id] == h {
		delete(hs.byRun, id)
	}
}

func (hs *holds) get(runID string) *hold {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return hs.byRun[runID]
}

func (hs *holds) all() []*hold {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.Collect(maps.Values(hs.byRun))
}

func (hs *holds) wait() {
	for left := hs.all(); len(left) > 0; left = hs.all() {
		for _, h := range left {
			<-h.done
		}
	}
}

// signals returns what tells of the run's next entry and of the end of this
// process's hold on it. Both are nil if there is no such hold.
func (hs *holds) signals(runID string) (changed, released <-chan struct{}) {
	h := hs.get(runID)
	if h == nil {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed, h.done
}
