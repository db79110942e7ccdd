//go:build !external

package runs_test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"toolchat/internal/app/apptest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheFileIsMadeOnDemandAndIsPrivate(t *testing.T) {
	w := newWorld(t)
	dir := filepath.Join(t.TempDir(), "my data #1 100%")
	w.env["TOOLCHAT_DATA_DIR"] = dir
	service := w.start()
	service.Chat(ask("call pay:a", nil)).Want(http.StatusOK)
	service.Get("/v1/runs").Want(http.StatusOK)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the data folder exists before anything is stored: %v", err)
	}

	service.Chat(ask("hello", stored)).Want(http.StatusOK)
	for _, path := range []string{dir, w.file(), w.file() + "-wal"} {
		if mode := must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestAFolderThatCannotBeWrittenGivesA503UntilItCan(t *testing.T) {
	w := newWorld(t)
	// A file in the folder's place stops root too.
	if err := os.WriteFile(w.env["TOOLCHAT_DATA_DIR"], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	service := w.start()
	service.Chat(ask("hello", nil)).Want(http.StatusOK)
	service.Chat(ask("hello", stored)).Want(http.StatusServiceUnavailable)
	if err := os.Remove(w.env["TOOLCHAT_DATA_DIR"]); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a run was stored", func() bool { return service.Chat(ask("hello", stored)).Status == http.StatusOK })
}

func TestANewerFileIsLeftAsItIs(t *testing.T) {
	w := newWorld(t)
	if err := os.Mkdir(w.env["TOOLCHAT_DATA_DIR"], 0o700); err != nil {
		t.Fatal(err)
	}
	w.exec(`CREATE TABLE toolchat_format (version_id BIGINT); INSERT INTO toolchat_format VALUES (2000)`)
	before := must(os.ReadFile(w.file()))
	if _, err := apptest.TryStart(t, w.options()); err == nil || !bytes.Equal(before, must(os.ReadFile(w.file()))) {
		t.Errorf("the start gave %v, and must be refused without a change to the file", err)
	}
}
