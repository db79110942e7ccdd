//go:build external

package runs_test

import (
	"net/http"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/testkit/postgres"
)

func TestARunKeepsItsResultThroughARestartOfTheDatabase(t *testing.T) {
	w := newWorld(t)
	database := postgres.Start(t)
	w.env["TOOLCHAT_DATABASE_URL"] = database.URL
	database.Stop()
	service, pay := w.start(), w.gate("pay:a")
	database.Resume()
	var run *apptest.Reply
	eventually(t, "a run was accepted", func() bool {
		run = service.Chat(ask("call pay:a", background))
		return run.Status == http.StatusAccepted
	})
	receive(t, pay.reached)

	database.Stop()
	pay.open()
	service.Chat(ask("hello", stored)).Want(http.StatusServiceUnavailable)
	service.Chat(ask("hello", nil)).Want(http.StatusOK)
	database.Resume()
	eventually(t, "the run ended", func() bool { return service.Get(pathOf(run)).Get("status").Str == "completed" })
	service.Get(pathOf(run)).Has("executions.#.status", `["ok"]`)
	w.wantRan("pay:a")
}
