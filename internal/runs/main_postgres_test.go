//go:build external

package runs_test

import (
	"log"
	"testing"

	"toolchat/internal/testkit/postgres"
)

var sharedPostgres *postgres.Server

func TestMain(m *testing.M) {
	var err error
	if sharedPostgres, err = postgres.Launch(); err != nil {
		log.Fatal(err)
	}
	defer sharedPostgres.Close()
	m.Run()
}

// newDatabaseURL puts the whole suite on PostgreSQL.
func newDatabaseURL(t *testing.T) string { return sharedPostgres.NewDatabase(t) }
