// Package plan turns what a client asks for into a task for the loop, under the
// settings, tools and rights that hold at that moment.
package plan

import (
	"context"
	"sync"

	"toolchat/internal/access"
	"toolchat/internal/config"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/toolcall"
)

// Snapshot is all that a reload or a changed tool list can replace. It is
// immutable, and a run works on one from start to end.
type Snapshot struct {
	Config   *config.Config
	Registry *registry.Registry
	Sources  []registry.SourceStatus
	Models   *provider.Router
	Keys     *access.Keyring
	Observer toolcall.Observer
	// Settle waits until the sources that are starting are up or have failed.
	// Their tools are then in a newer Snapshot.
	Settle func(ctx context.Context)
	// Users counts the holders of this and other snapshots of the same config,
	// whose connections and children are closed once there are none.
	Users *sync.WaitGroup
}

// Release ends the use that Live.Acquire began.
func (s *Snapshot) Release() { s.Users.Done() }

// Live holds the current Snapshot.
type Live struct {
	mu      sync.RWMutex
	current *Snapshot
}

// Acquire returns the current snapshot, which stays usable until its Release.
func (l *Live) Acquire() *Snapshot {
	l.mu.RLock()
	defer l.mu.RUnlock()
	l.current.Users.Add(1)
	return l.current
}

// Replace makes next the current snapshot.
func (l *Live) Replace(next *Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = next
}
