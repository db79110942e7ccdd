package config

import (
	"cmp"
	"context"
	"os"
	"time"
)

const pollInterval = 200 * time.Millisecond

// Watch calls changed each time the file has changed since c was read, and then
// stayed the same for a moment, until ctx ends. A missing or empty file counts
// as being written. Without a file, it waits for the default one to appear.
//
// It polls, because one stat sees every kind of save, where notifications miss
// a ConfigMap's swapped link, a bind mount or a network drive.
func (c *Config) Watch(ctx context.Context, changed func()) {
	path, applied, previous := cmp.Or(c.Path, defaultFile), c.version, c.version
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		current, _ := os.Stat(path)
		if sameVersion(current, previous) && !sameVersion(current, applied) && current.Size() > 0 {
			applied = current
			changed()
		}
		previous = current
	}
}

func sameVersion(a, b os.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
