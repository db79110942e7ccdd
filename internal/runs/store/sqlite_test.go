//go:build !external

package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

func openEmpty(t testing.TB) *Store {
	t.Helper()
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestCommitsAreDurable(t *testing.T) {
	err := openEmpty(t).backend.write(t.Context(), func(db session) error {
		const full = 2
		if level, err := one(db, scalar[int], `PRAGMA synchronous`); level != full {
			return fmt.Errorf("synchronous is %d: %w", level, err)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAFullDiskIsACertainFailureThatPasses(t *testing.T) {
	s := openEmpty(t)
	limitPages := func(pages int) {
		if err := s.backend.write(t.Context(), func(db session) error { return db.exec(fmt.Sprint(`PRAGMA max_page_count = `, pages)) }); err != nil {
			t.Fatal(err)
		}
	}
	limitPages(1) // As many as it has.
	var id string
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		id = fmt.Sprint("run_", i)
		_, err = create(t, s, id)
	}
	if err == nil || errors.Is(err, ErrUncertain) || errors.Is(err, ErrConflict) {
		t.Fatalf("a full disk gave %v", err)
	}
	limitPages(1 << 20)
	if _, err := create(t, s, id); err != nil {
		t.Errorf("with room again: %v", err)
	}
}
