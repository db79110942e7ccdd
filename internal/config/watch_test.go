package config

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatch(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, text string) { must(os.WriteFile(name, []byte(text), 0o600)) }
	// mount swaps in a new folder behind a link, as Kubernetes does for a ConfigMap.
	mount := func(version string) {
		must(os.Mkdir(version, 0o700))
		write(filepath.Join(version, "t.yaml"), "model: a")
		must(os.Symlink(version, "next"))
		must(os.Rename("next", "data"))
	}
	mount("v1")
	must(os.Symlink("data/t.yaml", "t.yaml"))
	c, err := Load(Flags{Config: "t.yaml"}, env{}.lookup)
	must(err)
	write("t.yaml", "model: while-starting")

	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var changes atomic.Int32
		go c.Watch(ctx, func() { changes.Add(1) })
		time.Sleep(pollInterval / 2)

		for _, step := range []struct {
			name string
			do   func()
			want int32
		}{
			{"a change before the watch began", func() {}, 1},
			{"nothing", func() {}, 0},
			{"a swapped ConfigMap", func() { mount("v2") }, 1},
			{"a write in place", func() { write("t.yaml", "model: bb") }, 1},
			{"a save by rename", func() { write("new", "model: cc"); must(os.Rename("new", "t.yaml")) }, 1},
			{"an empty file", func() { write("t.yaml", "") }, 0},
			{"a missing file", func() { must(os.Remove("t.yaml")) }, 0},
			{"a slow write", func() {
				for _, text := range []string{"m", "mod", "model:", "model: d"} {
					write("t.yaml", text)
					time.Sleep(pollInterval)
				}
			}, 1},
		} {
			step.do()
			time.Sleep(5 * pollInterval)
			if got := changes.Swap(0); got != step.want {
				t.Errorf("%s was reported %d times, want %d", step.name, got, step.want)
			}
		}
	})
}
