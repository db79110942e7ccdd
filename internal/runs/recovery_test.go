package runs_test

import (
	"fmt"
	"net/http"
	"testing"

	"toolchat/internal/app/apptest"
)

// loseLeases does to the running runs what a crash or a long freeze of their process would.
func (w *world) loseLeases() {
	w.exec(`UPDATE runs SET epoch = epoch + 1, lease_until = 0 WHERE lease_until IS NOT NULL`)
}

// stopping stops the service, and returns once it has begun to drain.
func stopping(t *testing.T, service *apptest.Service) (stopped <-chan *apptest.Reply) {
	t.Helper()
	stopped = later(func() *apptest.Reply { service.Stop(); return nil })
	eventually(t, "it drained", func() bool { return service.Logs.FilterMessage("draining").Len() > 0 })
	return stopped
}

func TestATakeoverRunsReadsAgainButNoWrite(t *testing.T) {
	w := newWorld(t).quickly()
	service, look, pay := w.start(), w.gate("look:a"), w.gate("pay:b")
	reply := later(func() *apptest.Reply { return service.Chat(ask("call look:a pay:b", stored)) })
	receive(t, look.reached)
	receive(t, pay.reached)

	w.loseLeases()
	receive(t, look.reached)
	look.open()
	receive(t, reply).Want(http.StatusOK).Has("status", "completed", "executions.#.status", `["ok","outcome_unknown"]`)
	w.wantRan("look:a", "look:a", "pay:b")
}

func TestAReplicaThatLostItsLeaseStartsNoWrite(t *testing.T) {
	w := newWorld(t)
	service, answer := w.start(), w.gate("model:call pay:a")
	run := service.Chat(ask("call pay:a", background)).Want(http.StatusAccepted)
	receive(t, answer.reached)
	w.exec(`UPDATE runs SET epoch = epoch + 1`)
	answer.open()
	eventually(t, "it stopped", func() bool { return service.Logs.FilterMessage("run").Len() == 1 })
	service.Get(pathOf(run)).Has("status", "running", "messages.#", "1")
	w.wantRan()
}

func TestALeaseIsKeptForAsLongAsItsRunTakes(t *testing.T) {
	w := newWorld(t).quickly()
	service, pay := w.start(), w.gate("pay:a")
	run := service.Chat(ask("call pay:a", background)).Want(http.StatusAccepted)
	receive(t, pay.reached)
	first := w.count(`SELECT lease_until FROM runs`)
	eventually(t, "the lease was renewed", func() bool { return w.count(`SELECT lease_until FROM runs`) > first })
	pay.open()
	finished(service.Client, run).Has("executions.0.status", "ok")
}

func TestStoppingDrainsAttachedRunsAndHandsOverTheRest(t *testing.T) {
	w := newWorld(t)
	w.env["TOOLCHAT_LEASE"] = "1h" // So that only a release lets a run go on.
	first := w.start()
	attachedLook, look, pay := w.gate("look:attached"), w.gate("look:a"), w.gate("pay:b")
	attached := later(func() *apptest.Reply { return first.Chat(ask("call look:attached", stored)) })
	reading, writing := first.Chat(ask("call look:a", background)), first.Chat(ask("call pay:b", background))
	left := openStream(t, first.Client, http.MethodPost, "/v1/chat", ask("call look:a", object{"store": true, "stream": true}))
	for _, g := range []*gate{attachedLook, look, look, pay} {
		receive(t, g.reached)
	}
	left.hangUp()

	stopped := stopping(t, first)
	receive(t, look.left)
	receive(t, look.left)
	w.openGates()
	receive(t, attached).Want(http.StatusOK).Has("status", "completed")
	receive(t, stopped)

	second := w.start()
	finished(second.Client, reading).Has("output", "Got a")
	finished(second.Client, writing).Has("output", "Got b", "executions.0.status", "ok")
	second.Get(left.path+"/events").Done().Has("output", "Got a")
	w.wantRan("look:attached", "look:a", "look:a", "look:a", "look:a", "pay:b")
}

func TestARunThatPausesWhileDrainingIsKept(t *testing.T) {
	w := newWorld(t)
	first, answer := w.start(), w.gate("model:call refund:a")
	reply := later(func() *apptest.Reply { return first.Chat(ask("call refund:a", nil)) })
	receive(t, answer.reached)
	stopped := stopping(t, first)
	answer.open()
	run := receive(t, reply).Want(http.StatusOK)
	receive(t, stopped)
	w.start().Post(pathOf(run)+"/approvals", approving("refund_a")).Want(http.StatusOK).Has("output", "Got a")
}

func TestAClientThatOutlastsDrainingLearnsWhereItsRunIs(t *testing.T) {
	w := newWorld(t).quickly()
	w.config += "limits: {drain_timeout: 10ms}"
	first, pay := w.start(), w.gate("pay:a")
	reply := later(func() *apptest.Reply { return first.Chat(ask("call pay:a", stored)) })
	receive(t, pay.reached)
	first.Stop()
	id := receive(t, reply).Want(http.StatusServiceUnavailable).Has("retryable", "false", "run.status", "running").Get("run_id").Str
	w.start().Get("/v1/runs/"+id+"/events").Done().Has("status", "completed", "executions.0.status", "outcome_unknown")
	w.wantRan("pay:a")
}

func TestManyRunsResumeTogether(t *testing.T) {
	const count = 150
	w := newWorld(t)
	first, look := w.start(), w.gate("look:a")
	atOnce(count, func(int) *apptest.Reply { return first.Chat(ask("call look:a", background)) })
	for range count {
		receive(t, look.reached)
	}
	first.Stop()
	w.start()
	for range count {
		receive(t, look.reached)
	}
}

func TestARunThatNeverGetsFurtherIsGivenUp(t *testing.T) {
	for name, damage := range map[string]string{
		"with its calls closed":       `UPDATE runs SET recoveries = 8`,
		"even if it cannot be loaded": `UPDATE runs SET recoveries = 8; UPDATE journal SET body = 'x' WHERE position = 1`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).quickly()
			first, look := w.start(), w.gate("look:a")
			run := first.Chat(ask("call look:a", background))
			receive(t, look.reached)
			first.Stop()
			w.exec(damage)

			service := w.start()
			eventually(t, "it failed", func() bool { return service.Get("/v1/runs?status=failed").Get("runs.#").Int() == 1 })
			if name == "with its calls closed" {
				service.Get(pathOf(run)).Has("error.retryable", "false", "messages.#.role", `["user","assistant","tool"]`)
			}
			service.Do(http.MethodDelete, pathOf(run), nil).Want(http.StatusNoContent)
			w.wantRan("look:a")
		})
	}
}

// breakJournal makes each read and write of the journal fail until mend is called.
func (w *world) breakJournal() (mend func()) {
	w.exec(`ALTER TABLE journal RENAME TO journal_away`)
	return func() { w.exec(`ALTER TABLE journal_away RENAME TO journal`) }
}

func TestNoWriteStartsWithoutTheDatabase(t *testing.T) {
	w := newWorld(t).quickly()
	service, answer := w.start(), w.gate("model:call pay:a")
	keyed := service.With("Idempotency-Key", "k")
	replies := []<-chan *apptest.Reply{
		later(func() *apptest.Reply { return service.Chat(ask("call pay:a", stored)) }),
		later(func() *apptest.Reply { return keyed.Chat(ask("call pay:a", nil)) }),
	}
	receive(t, answer.reached)
	receive(t, answer.reached)
	mend := w.breakJournal()
	answer.open()

	var unkeyed string
	for i, reply := range replies {
		failed := receive(t, reply).Want(http.StatusServiceUnavailable).Has("code", "storage_unavailable", "retryable", fmt.Sprint(i == 1))
		if i == 0 {
			unkeyed = failed.Get("run_id").Str
		}
	}
	service.Chat(ask("call pay:new", stored)).Want(http.StatusServiceUnavailable).Has("retryable", "true", "run_id", "")
	w.wantRan()
	service.Chat(ask("call look:plain", nil)).Want(http.StatusOK)
	service.Chat(ask("call refund:b", nil)).Want(http.StatusServiceUnavailable).
		Has("retryable", "true", "run.pending", "[]", "run.executions.#.status", `["not_run"]`)
	service.Chat(ask("call refund:b pay:plain", nil)).Want(http.StatusServiceUnavailable).Has("retryable", "false")

	mend()
	keyed.Chat(ask("call pay:a", nil)).Want(http.StatusOK).Has("output", "Got a")
	service.Get("/v1/runs/"+unkeyed+"/events").Done().Has("output", "Got a")
	service.Get("/v1/runs").Has("runs.#", "2")
	w.wantRan("look:plain", "pay:plain", "pay:a", "pay:a")
}
