package runs_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"toolchat/internal/app/apptest"
)

func TestReplicasMigrateTogether(t *testing.T) {
	w := newWorld(t)
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() {
			service, err := apptest.TryStart(t, w.options())
			if err != nil {
				t.Error(err)
				return
			}
			service.Chat(ask("hello", stored)).Has("status", "completed")
		})
	}
	replicas.Wait()
}

func TestADatabaseFromANewerReleaseIsRefused(t *testing.T) {
	w := newWorld(t)
	first := w.start()
	first.Chat(ask("hello", stored)).Want(http.StatusOK)
	first.Stop()
	w.exec(`INSERT INTO toolchat_format (version_id, is_applied) VALUES (99, TRUE); DROP TABLE river_migration`)

	_, err := apptest.TryStart(t, w.options())
	if err == nil || !strings.Contains(err.Error(), "format 99, from a newer release") {
		t.Errorf("got %v, want a refusal that names the format", err)
	}
	w.exec(`CREATE TABLE river_migration (version BIGINT)`) // Fails if a migration has run.
}

func TestADatabaseThatIsDownDoesNotStopTheStart(t *testing.T) {
	w := newWorld(t)
	w.env["TOOLCHAT_DATABASE_URL"] = "postgres://toolchat:hunter2@127.0.0.1:1/toolchat"
	service := w.start()
	service.Chat(ask("hello", nil)).Want(http.StatusOK)
	service.Get("/readyz").Want(http.StatusOK)
	service.Get("/v1/runs").Want(http.StatusServiceUnavailable)
	service.Chat(ask("hello", stored)).Want(http.StatusServiceUnavailable).Has("code", "storage_unavailable", "retryable", "true")
	for _, line := range service.Logs.All() {
		if cause, _ := line.ContextMap()["error"].(string); strings.Contains(cause, "hunter2") {
			t.Errorf("the password is in the log: %s", cause)
		}
	}
}

func TestABadDatabaseURLStopsTheStart(t *testing.T) {
	w := newWorld(t)
	w.env["TOOLCHAT_DATABASE_URL"] = "postgres://toolchat:hunter2@127.0.0.1:1/toolchat?sslmode=perhaps"
	_, err := apptest.TryStart(t, w.options())
	if err == nil || !strings.Contains(err.Error(), "TOOLCHAT_DATABASE_URL") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error that names the variable and not the password", err)
	}
}
