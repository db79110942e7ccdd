//go:build !external

package runs_test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newDatabaseURL leaves the suite on SQLite.
func newDatabaseURL(*testing.T) string { return "" }
