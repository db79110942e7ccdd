package runs_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"toolchat/internal/app/apptest"
)

var inC = object{"conversation": "c"}

func say(messages ...object) object { return object{"conversation": "c", "messages": messages} }

func result(callID string) object {
	return object{"role": "tool", "tool_call_id": callID, "content": "done"}
}

var (
	hello      = object{"role": "user", "content": "hello"}
	withLocate = object{"conversation": "c", "client_tools": []object{{"name": "locate"}}}
)

func TestAConversationKeepsTheTranscript(t *testing.T) {
	w := newWorld(t)
	first := w.start().Chat(ask("call look:a", inC)).Want(http.StatusOK)
	service := w.start()
	second := service.Chat(ask("call look:a", inC)).Want(http.StatusOK).
		Has("messages.#", "8", "executions.#", "1", "usage.total_tokens", "30", "conversation", "c")

	if sent := w.model.Requests()[3].Messages; len(sent) != 7 || sent[1].ToolCalls[0].ID == sent[5].ToolCalls[0].ID {
		t.Errorf("the model got %v, want both turns with distinct call ids", sent)
	}
	service.Get("/v1/conversations/c").Want(http.StatusOK).
		Has("messages", second.Get("messages").Raw, "last_run_id", second.Get("id").Str, "title", "call look:a", "pending", "[]")
	service.Get(pathOf(first)).Has("messages", first.Get("messages").Raw)
	service.Get(pathOf(second)).Has("messages", second.Get("messages").Raw)

	service.Chat(say(hello, result("look_a"))).Want(http.StatusBadRequest).Has("field", "messages[1].tool_call_id")
	service.Chat(ask("hello", object{"conversation": "c", "user": "ann"})).Has("messages.#", "2")
}

func TestAnyTextIsAConversationID(t *testing.T) {
	service := newWorld(t).start()
	for _, id := range []string{"a/b", "a b", "a%2Fb", "50%", "a+b", "注文/42?x=#", "..", "a,b;c"} {
		service.Chat(ask(id, object{"conversation": id})).Want(http.StatusOK)
		service.Get("/v1/conversations/"+url.PathEscape(id)).Want(http.StatusOK).Has("id", id, "messages.#", "2")
		service.Get("/v1/runs?conversation="+url.QueryEscape(id)).Has("runs.#", "1")
	}
}

func TestTurnsNeverInterleave(t *testing.T) {
	w := newWorld(t)
	replicas, answer := []*apptest.Service{w.start(), w.start()}, w.gate("model:hello")
	replies := atOnce(8, func(i int) *apptest.Reply {
		return replicas[i%2].Chat(ask("hello", object{"conversation": "c", "background": true}))
	})
	if len(replies[http.StatusAccepted]) != 1 || len(replies[http.StatusConflict]) != 7 {
		t.Fatalf("got %v, want one 202 and seven 409s", replies)
	}
	run := replies[http.StatusAccepted][0]
	for _, refused := range replies[http.StatusConflict] {
		refused.Has("code", "conversation_busy", "run_id", run.Get("id").Str, "retryable", "true")
	}
	replicas[1].Do(http.MethodDelete, "/v1/conversations/c", nil).Want(http.StatusConflict).Has("code", "conversation_busy")
	answer.open()
	finished(replicas[1].Client, run).Has("messages.#", "2")
}

func TestPendingCallsComeBeforeAnythingElse(t *testing.T) {
	w := newWorld(t)
	service := w.start()
	run := service.Chat(ask("call locate:a refund:b locate:c", withLocate)).Want(http.StatusOK)
	refused := func(messages ...object) {
		t.Helper()
		service.Chat(say(messages...)).Want(http.StatusConflict).Has("code", "conversation_pending", "run_id", run.Get("id").Str)
	}
	refused(hello)
	refused(result("locate_a"), result("locate_c"))
	refused(result("locate_a"), result("refund_b"), result("locate_c"))
	w.wantRan()

	service.Post(pathOf(run)+"/approvals", approving("refund_b")).Want(http.StatusOK).Has("pending.#.kind", `["client","client"]`)
	service.Get("/v1/conversations/c").Has("pending.#.tool_call_id", `["locate_a","locate_c"]`)
	refused(hello)
	refused(result("locate_a"))
	refused(result("locate_a"), result("locate_c"), hello)

	service.Chat(say(result("locate_c"), result("locate_a"))).Want(http.StatusOK).Has("status", "completed", "messages.#", "6")
	service.Get("/v1/runs?status=requires_action").Has("runs", "[]")
	service.Post(pathOf(run)+"/cancel", nil).Want(http.StatusOK).Has("status", "completed", "pending", "[]")
	service.Chat(say(hello)).Want(http.StatusOK).Has("messages.#", "8")
}

func TestCancellingFreesAConversation(t *testing.T) {
	service := newWorld(t).start()
	run := service.Chat(ask("call locate:a", withLocate)).Want(http.StatusOK)
	service.Post(pathOf(run)+"/cancel", nil).Want(http.StatusOK)
	service.Chat(say(hello)).Want(http.StatusOK).Has("messages.#.role", `["user","assistant","tool","user","assistant"]`)
}

func TestAFailedTurnCanBeSentAgainUnlessItWrote(t *testing.T) {
	w := newWorld(t)
	service := w.start()
	paused := service.Chat(ask("call locate:a", withLocate)).Want(http.StatusOK)

	w.failNextAnswer()
	failed := service.Chat(say(result("locate_a"))).Want(http.StatusServiceUnavailable).Has("retryable", "true")
	service.Get("/v1/conversations/c").Has("messages.#", "2", "pending.#", "1", "last_run_id", paused.Get("id").Str)
	service.Chat(say(result("locate_a"))).Want(http.StatusOK).Has("messages.#", "4")
	service.Get("/v1/runs/"+failed.Get("run.id").Str).Has("messages", failed.Get("run.messages").Raw)

	w.failNextAnswer()
	service.Chat(ask("call pay:a", inC)).Want(http.StatusServiceUnavailable).Has("retryable", "false")
	service.Chat(say(hello)).Want(http.StatusOK).Has("messages.#", "9", "messages.6.tool_call_id", "pay_a")
}

func TestAKeyResumesAFailedTurnOnlyWhileItIsTheLatest(t *testing.T) {
	for _, text := range []string{"call look:a", "call pay:a"} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			service := w.start()
			service.Chat(say(hello)).Want(http.StatusOK)
			keyed := func(key string) *apptest.Reply { return service.With("Idempotency-Key", key).Chat(ask(text, inC)) }

			w.failNextAnswer()
			keyed("1").Want(http.StatusServiceUnavailable)
			keyed("1").Want(http.StatusOK).Has("messages.#", "6")
			service.Get("/v1/conversations/c").Has("messages.#", "6")

			w.failNextAnswer()
			keyed("2").Want(http.StatusServiceUnavailable)
			service.Chat(say(hello)).Want(http.StatusOK)
			keyed("2").Want(http.StatusConflict).Has("code", "run_conflict")
		})
	}
}

func TestATurnStoresOnlyWhatIsNew(t *testing.T) {
	w := newWorld(t)
	service := w.start()
	size := func(turn int) int {
		run := service.Chat(ask(fmt.Sprintf("call look:%02d", turn), inC)).Want(http.StatusOK)
		return w.count(fmt.Sprintf(`SELECT SUM(LENGTH(body)) FROM journal WHERE run_id = '%s'`, run.Get("id").Str))
	}
	size(0)
	early, late := size(1), 0
	for turn := 2; turn < 20; turn++ {
		late = size(turn)
	}
	if late > early+early/20 {
		t.Errorf("the 2nd turn stored %d bytes and the 20th %d", early, late)
	}
}

func TestRetentionSparesWhatIsWaitingOrInUse(t *testing.T) {
	w := newWorld(t).quickly()
	w.config += "limits: {retention: 1h, approval_ttl: 87600h}"
	first := w.start()
	old := first.Chat(ask("hello", stored))
	waiting := first.Chat(ask("call refund:a", nil))
	first.Chat(ask("hello", object{"conversation": "old"}))
	first.Chat(ask("call refund:b", object{"conversation": "waiting"}))
	first.Chat(say(hello))
	const day = 24 * 60 * 60 * 1000
	w.exec(fmt.Sprintf(`UPDATE runs SET ended_at = ended_at - %d, paused_at = paused_at - %[1]d`, day))
	w.exec(fmt.Sprintf(`UPDATE conversations SET updated_at = updated_at - %d`, day*1000))
	recent := first.Chat(ask("hello", stored))
	first.Chat(say(hello))
	first.Stop()

	service := w.start()
	eventually(t, "the old conversation went", func() bool { return service.Get("/v1/conversations/old").Status == http.StatusNotFound })
	service.Get(pathOf(old)).Want(http.StatusNotFound)
	service.Get(pathOf(waiting)).Want(http.StatusOK)
	service.Get(pathOf(recent)).Want(http.StatusOK)
	service.Get("/v1/conversations/waiting").Want(http.StatusOK)
	service.Get("/v1/conversations/c").Has("messages.#", "4")
}
