//go:build !external

package runs_test

import (
	"errors"
	"net/http"
	"os"
	"testing"

	"github.com/tidwall/gjson"
)

// The requests behind the fixture's idempotency keys.
const (
	fixtureChat = `{"user":"ann","temperature":0,"seed":9007199254740993,"max_steps":3,"tools":["look","pay"],"tool_choice":"required",
		"messages":[{"role":"user","content":"call look:é pay:b","x":1.0}]}`
	fixtureInvocation = `{"args":{"text":"invoked"}}`
)

// testdata/format-1.db is a copy of a live database of the first format, and
// format-1.json is what the service answered from it. Neither may ever change.
func TestTheFirstFormatOpensWhole(t *testing.T) {
	w := newWorld(t).quickly()
	w.config += "limits: {approval_ttl: 2000000h}"
	if err := errors.Join(os.Mkdir(w.env["TOOLCHAT_DATA_DIR"], 0o700), os.WriteFile(w.file(), must(os.ReadFile("testdata/format-1.db")), 0o600)); err != nil {
		t.Fatal(err)
	}
	w.exec(`UPDATE runs SET lease_until = 0 WHERE lease_until IS NOT NULL`) // Whatever this machine's clock says.
	service := w.start()

	for path, want := range gjson.ParseBytes(must(os.ReadFile("testdata/format-1.json"))).Map() {
		reply := service.Get(path).Want(http.StatusOK)
		for member, value := range want.Map() {
			reply.Has(member, value.Get("@ugly").String())
		}
	}
	only := func(query string) string {
		return "/v1/runs/" + service.Get("/v1/runs?"+query).Has("runs.#", "1").Get("runs.0.id").Str
	}
	service.Get("/v1/runs").Has("runs.#", "8")
	service.With("Idempotency-Key", "chat").Chat(fixtureChat).Want(http.StatusOK).Has("output", "Got é and b")
	service.With("Idempotency-Key", "invoke").Post("/v1/tools/pay/invoke", fixtureInvocation).Want(http.StatusOK).Has("message.content", "invoked")
	service.Chat(say(result("locate_a"))).Want(http.StatusOK).Has("messages.#", "8")
	service.Post(only("tool=refund&status=requires_action")+"/approvals", approving("refund_waiting")).Has("output", "Got waiting and c")
	service.Get(only("user=eve")+"/events").Done().Has("executions.#.status", `["ok","outcome_unknown"]`)
	w.wantRan("refund:waiting", "look:crashed")
}
