package runs_test

import (
	"net/http"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
)

func TestARepeatReplaysItsRun(t *testing.T) {
	w := newWorld(t)
	w.config = team
	web := w.start().As(webKey).With("Idempotency-Key", "k 1")
	const body = `{"seed":9007199254740993,"messages":[{"role":"user","content":"call pay:a"}]}`
	run := web.Chat(body).Want(http.StatusOK)

	respelled := "\ufeff{ \"messages\": [{\"content\": \"call p\\u0061y:a\", \"role\": \"user\"}],\r\n \"seed\": 9007199254740993 }"
	if replay := web.With("Idempotency-Key", `"k 1"`).Chat(respelled).Want(http.StatusOK); replay.Body != run.Body {
		t.Errorf("the replay is %s\nwant %s", replay.Body, run.Body)
	}
	web.Chat(strings.Replace(body, "993", "992", 1)).Want(http.StatusUnprocessableEntity).Has("code", "idempotency_mismatch")
	web.Post("/v1/tools/pay/invoke", `{"args":{"text":"a"}}`).Want(http.StatusUnprocessableEntity)
	w.wantRan("pay:a")

	web.Chat(ask("call pay:user", object{"user": "ann"})).Want(http.StatusOK)
	web.As(appKey).Chat(ask("call pay:caller", nil)).Want(http.StatusOK)
	w.wantRan("pay:a", "pay:user", "pay:caller")

	for _, bad := range []string{`""`, strings.Repeat("k", 256), "\xff", `"\x00"`} {
		web.With("Idempotency-Key", bad).Chat(body).Want(http.StatusBadRequest).Has("field", "Idempotency-Key")
	}
}

func TestRepeatsThatComeTogetherJoinOneRun(t *testing.T) {
	for name, fields := range map[string]object{"alone": nil, "in a conversation": {"conversation": "c"}, "streamed": {"stream": true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			replicas := []*apptest.Service{w.start(), w.start()}
			replies := atOnce(8, func(i int) *apptest.Reply {
				return replicas[i%2].With("Idempotency-Key", "k").Chat(ask("call pay:a", fields))
			})
			joined := replies[http.StatusOK]
			if len(joined) != 8 {
				t.Fatalf("got %v, want eight 200s", replies)
			}
			for _, reply := range joined {
				if fields["stream"] != nil {
					reply = reply.Done()
				}
				reply.Has("id", joined[0].Header.Get("X-Run-Id"), "output", "Got a")
			}
			w.wantRan("pay:a")
		})
	}
}

func TestARepeatResumesARunThatFailedAfterItsWrite(t *testing.T) {
	w := newWorld(t)
	keyed := w.start().With("Idempotency-Key", "k")
	w.failNextAnswer()
	failed := keyed.Chat(ask("call pay:a", nil)).Want(http.StatusServiceUnavailable).Has("retryable", "true")
	keyed.Chat(ask("call pay:a", nil)).Want(http.StatusOK).Has("id", failed.Get("run.id").Str, "output", "Got a", "error", "", "executions.#", "1")
	w.wantRan("pay:a")
}

func TestARepeatOfABackgroundRunIsAcceptedAgain(t *testing.T) {
	w := newWorld(t)
	keyed, pay := w.start().With("Idempotency-Key", "k"), w.gate("pay:a")
	run := keyed.Chat(ask("call pay:a", background)).Want(http.StatusAccepted)
	keyed.Chat(ask("call pay:a", background)).Want(http.StatusAccepted).Has("id", run.Get("id").Str, "status", "running")
	pay.open()
	finished(keyed, run).Has("status", "completed")
	w.wantRan("pay:a")
}

func TestInvokeHonoursTheKey(t *testing.T) {
	w := newWorld(t)
	keyed := w.start().With("Idempotency-Key", "k")
	replies := atOnce(4, func(int) *apptest.Reply { return keyed.Post("/v1/tools/pay/invoke", `{"args":{"text":"a"}}`) })[http.StatusOK]
	if len(replies) != 4 {
		t.Fatalf("%d of 4 were answered", len(replies))
	}
	for _, reply := range replies {
		reply.Has("message.content", "a", "execution", replies[0].Get("execution").Raw)
	}
	keyed.Post("/v1/tools/look/invoke", `{"args":{"text":"a"}}`).Want(http.StatusUnprocessableEntity)
	w.wantRan("pay:a")
}
