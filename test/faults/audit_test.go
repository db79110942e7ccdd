//go:build external

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"toolchat/internal/provider/providertest"
)

// audit holds what the service reports against the world's ledger. The model
// checks each transcript that it is sent; the audit checks those that clients get.
type audit struct {
	*world
	mu         sync.Mutex
	executions map[string]execution // By op.
	faults     int
}

type execution struct {
	tool, status string
	denied       bool
}

func newAudit(w *world) *audit { return &audit{world: w, executions: map[string]execution{}} }

// faultf fails the test. It shows only the first faults, since one cause may have thousands.
func (a *audit) faultf(format string, args ...any) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.faults++; a.faults <= 12 {
		a.t.Errorf(format, args...)
	}
}

// noteRun takes a run that has ended. It may be given the same run again.
func (a *audit) noteRun(run gjson.Result) {
	a.t.Helper()
	if err := providertest.CheckTranscript([]byte(run.Get("messages").Raw)); err != nil {
		a.faultf("an illegal transcript: %v\n%.3000s", err, run.Raw)
	}
	var ids []string
	for _, e := range run.Get("executions").Array() {
		id := e.Get("tool_call_id").Str
		if slices.Contains(ids, id) {
			a.faultf("%s has two executions in %s", id, run.Get("id"))
		}
		ids = append(ids, id)
		a.noteExecution(e, run.Get(`messages.#(tool_call_id=="`+id+`")`))
	}
}

func (a *audit) noteExecution(e, message gjson.Result) {
	a.t.Helper()
	op, text := e.Get("args.op").Str, message.Get("content").Str
	got := execution{tool: e.Get("name").Str, status: e.Get("status").Str, denied: e.Get("args.deny").Bool()}
	if !message.Exists() || (got.status == "ok") != strings.Contains(text, "did "+op) {
		a.faultf("%s is %s, and its message is %q", op, got.status, text)
	}
	a.mu.Lock()
	before, known := a.executions[op]
	a.executions[op] = got
	a.mu.Unlock()
	if known && before != got {
		a.faultf("%s was reported as %s and then as %s", op, before.status, got.status)
	}
}

// checkLedger runs once nothing is in flight.
func (a *audit) checkLedger() {
	a.t.Helper()
	for op, times := range a.writes.all() {
		if times > 1 {
			a.faultf("the write %s happened %d times", op, times)
		}
	}
	for op, e := range a.executions {
		happened := a.writes.of(op)+a.reads.of(op) > 0
		switch {
		case e.status == "ok" && !happened:
			a.faultf("%s is ok, but never happened", op)
		case happened && (e.denied || isWrite(e.tool) && !slices.Contains([]string{"ok", "error", "outcome_unknown"}, e.status)):
			a.faultf("%s happened, but is %+v", op, e)
		}
	}
}

// statuses counts the executions under "status" and under "tool status".
func (a *audit) statuses() (byStatus, byTool *tally) {
	byStatus, byTool = new(tally), new(tally)
	for _, e := range a.executions {
		byStatus.add(e.status)
		byTool.add(e.tool + " " + e.status)
	}
	return byStatus, byTool
}

// decisions approves each pending call whose arguments do not ask for a denial.
func decisions(run gjson.Result) object {
	var list []object
	for _, pending := range run.Get("pending").Array() {
		list = append(list, object{"tool_call_id": pending.Get("tool_call_id").Str, "approve": !pending.Get("args.deny").Bool()})
	}
	return object{"decisions": list}
}

// finish takes a stored run to its end, and decides its approvals on the way.
// Each request goes to the client that pick returns, and may fail.
func finish(pick func() client, id string) (run gjson.Result, err error) {
	err = poll(func() error {
		got := pick().get("/v1/runs/" + id)
		if got.status == http.StatusOK && got.get("status").Str == "requires_action" {
			got = pick().post("/v1/runs/"+id+"/approvals", decisions(got.run()))
			return fmt.Errorf("deciding %s: %v", id, got)
		}
		if run = got.run(); got.status != http.StatusOK || run.Get("status").Str == "running" {
			return fmt.Errorf("%s has not ended: %v", id, got)
		}
		return nil
	})
	return run, err
}
