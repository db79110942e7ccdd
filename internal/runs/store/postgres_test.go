//go:build external

package store

import (
	"testing"

	"toolchat/internal/testkit/postgres"
)

func openEmpty(t testing.TB) *Store {
	t.Helper()
	s, err := OpenPostgres(t.Context(), postgres.Start(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestAReplicaThatFreezesInATransactionLosesItsLocks(t *testing.T) {
	s := openEmpty(t)
	lease, err := create(t, s, "run_1")
	if err != nil {
		t.Fatal(err)
	}
	frozen := s.backend.write(t.Context(), func(db session) error {
		if err := db.exec(`UPDATE runs SET entries = 7`); err != nil {
			t.Fatal(err)
		}
		if err := s.Release(t.Context(), lease); err != nil {
			t.Errorf("the other replica was kept out: %v", err)
		}
		return nil
	})
	if frozen == nil {
		t.Error("the frozen replica's transaction was committed")
	}
}
