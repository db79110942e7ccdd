package runs_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"toolchat/internal/app/apptest"
)

func TestAStoredRunReadsBackAsItWasAnsweredAfterARestart(t *testing.T) {
	w := newWorld(t)
	first := w.start()
	const message = `{"role":"user","content":"call look:a pay:b","x":[9007199254740993,1.0,"\u0000\u00e9"]}`
	run := first.Chat(`{"store":true,"user":"ann","temperature":0,"messages":[`+message+`]}`).Want(http.StatusOK).
		Has("status", "completed", "output", "Got a and b", "user", "ann", "messages.0", message, "executions.#.status", `["ok","ok"]`)
	first.Stop()

	if read := w.start().Get(pathOf(run)).Want(http.StatusOK); read.Body != run.Body {
		t.Errorf("read %s\nwant %s", read.Body, run.Body)
	}
	w.wantRan("look:a", "pay:b")
}

func TestAPlainRunIsNotStored(t *testing.T) {
	service := newWorld(t).start()
	run := service.Chat(ask("call pay:a", nil)).Want(http.StatusOK)
	service.Get(pathOf(run)).Want(http.StatusNotFound).Has("code", "not_found")
	service.Get("/v1/runs").Want(http.StatusOK).Has("runs", "[]")
	service.Get("/v1/conversations").Want(http.StatusOK).Has("conversations", "[]")
}

func TestABackgroundRunIsAcceptedAtOnceAndKeepsItsPlace(t *testing.T) {
	w := newWorld(t)
	w.config += "limits: {max_concurrent_runs: 1}"
	service, look := w.start(), w.gate("look:a")

	run := service.Chat(ask("call look:a", background)).Want(http.StatusAccepted).Has("status", "running", "messages.#", "1")
	receive(t, look.reached)
	service.Get(run.Header.Get("Location")).Want(http.StatusOK).Has("status", "running", "messages.#", "2")
	service.Chat(ask("hello", nil)).Want(http.StatusServiceUnavailable).Has("code", "overloaded")
	service.Do(http.MethodDelete, pathOf(run), nil).Want(http.StatusConflict).Has("code", "run_conflict")

	look.open()
	finished(service.Client, run).Has("status", "completed", "output", "Got a")
	eventually(t, "its place was free", func() bool { return service.Chat(ask("hello", nil)).Status == http.StatusOK })
	service.Chat(ask("hello", object{"background": true, "stream": true})).Want(http.StatusBadRequest).Has("field", "stream")
}

func TestAStoredRunOutlivesItsConnection(t *testing.T) {
	w := newWorld(t)
	service, look := w.start(), w.gate("look:a")
	stream := openStream(t, service.Client, http.MethodPost, "/v1/chat", ask("call look:a", object{"store": true, "stream": true}))
	receive(t, look.reached)
	stream.hangUp()
	service.Get(stream.path).Has("status", "running")
	look.open()
	service.Get(stream.path+"/events").Done().Has("status", "completed", "executions.0.status", "ok")
}

func TestAFailedRunIsAProblemAndThenReadsAsARun(t *testing.T) {
	w := newWorld(t)
	service := w.start()
	w.failNextAnswer()
	failed := service.Chat(ask("call pay:a", stored)).Want(http.StatusServiceUnavailable).Has("retryable", "false", "run.status", "failed")
	service.Get("/v1/runs/"+failed.Get("run.id").Str).Want(http.StatusOK).Has("status", "failed", "error.code", "provider_unavailable")
}

func TestCancelWorksFromAnyReplica(t *testing.T) {
	for name, elsewhere := range map[string]bool{"the same": false, "another": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).quickly()
			driver, pay, look := w.start(), w.gate("pay:a"), w.gate("look:b")
			canceller := driver
			if elsewhere {
				canceller = w.start()
			}
			stream := openStream(t, driver.Client, http.MethodPost, "/v1/chat", ask("call pay:a look:b", object{"store": true, "stream": true}))
			receive(t, pay.reached)
			receive(t, look.reached)

			cancelled := canceller.Post(stream.path+"/cancel", nil).Want(http.StatusOK).
				Has("status", "cancelled", "executions.#.status", `["outcome_unknown","cancelled"]`, "messages.#", "4")
			receive(t, pay.left)
			if done := stream.until("done"); done.Data+"\n" != cancelled.Body {
				t.Errorf("its client got %s\nwant %s", done.Data, cancelled.Body)
			}
			if again := canceller.Post(stream.path+"/cancel", nil).Want(http.StatusOK); again.Body != cancelled.Body {
				t.Errorf("a second cancel changed the run: %s", again.Body)
			}
			w.wantRan("pay:a", "look:b")
		})
	}
}

func TestDeleteLeavesNothing(t *testing.T) {
	w := newWorld(t)
	service := w.start()
	keyed := service.With("Idempotency-Key", "k")
	run := keyed.Chat(ask("call look:a", nil)).Want(http.StatusOK)
	turn := service.Chat(ask("call look:b", object{"conversation": "c"})).Want(http.StatusOK)

	service.Do(http.MethodDelete, pathOf(run), nil).Want(http.StatusNoContent)
	service.Do(http.MethodDelete, pathOf(run), nil).Want(http.StatusNotFound)
	service.Do(http.MethodDelete, pathOf(turn), nil).Want(http.StatusConflict).Contains("detail", "Delete the conversation")
	service.Do(http.MethodDelete, "/v1/conversations/c", nil).Want(http.StatusNoContent)
	service.Get(pathOf(turn)).Want(http.StatusNotFound)
	for _, table := range []string{"runs", "journal", "run_tools", "conversations"} {
		if left := w.count("SELECT COUNT(*) FROM " + table); left > 0 {
			t.Errorf("%d rows are left in %s", left, table)
		}
	}
	keyed.Chat(ask("another request", nil)).Want(http.StatusOK)
}

// listed returns a field of each item of a list, through pages of two.
func listed(client apptest.Client, list, query, field string) []string {
	client.T.Helper()
	var values []string
	for cursor := ""; ; {
		page := client.Get(fmt.Sprintf("/v1/%s?limit=2&%s&cursor=%s", list, query, cursor)).Want(http.StatusOK)
		for _, value := range page.Get(list + ".#." + field).Array() {
			values = append(values, value.Str)
		}
		if cursor = page.Get("next_cursor").Str; cursor == "" {
			return values
		}
	}
}

func TestListsArePagedAndFiltered(t *testing.T) {
	w := newWorld(t)
	w.config, w.env["TOOLCHAT_API_KEY"] = team, masterKey
	service := w.start()
	web, staff := service.As(webKey), service.As(staffKey)
	made := []*apptest.Reply{
		web.Chat(ask("call look:a", object{"store": true, "user": "ann"})),
		staff.Chat(ask("call look:b pay:b", stored)),
		web.Chat(ask("call refund:c", object{"user": "bob"})),
		service.As(appKey).Chat(ask("call look:d", object{"conversation": "c", "user": "ann"})),
		web.Chat(ask("hello", object{"conversation": "c", "user": "ann"})),
		web.Chat(ask("call pay:f", object{"conversation": "d"})),
		web.Chat(ask("call look:g", object{"conversation": "c", "user": "ann"})),
	}
	for query, want := range map[string][]int{
		"":                                  {6, 5, 4, 2, 1, 0},
		"caller=staff":                      {1},
		"status=requires_action":            {2},
		"status=completed&user=ann":         {6, 4, 0},
		"status=requires_action&user=ann":   {},
		"tool=look":                         {6, 1, 0},
		"tool=refund":                       {2},
		"tool=pay&status=completed":         {5, 1},
		"tool=look&user=ann":                {6, 0},
		"conversation=c":                    {6, 4},
		"conversation=c&tool=look":          {6},
		"since=9999-01-01T00:00:00Z":        {},
		"tool=look&since=" + since(made[1]): {6, 1},
		"since=" + since(made[4]):           {6, 5, 4},
	} {
		var ids []string
		for _, i := range want {
			ids = append(ids, made[i].Get("id").Str)
		}
		if got := listed(staff, "runs", query, "id"); !slices.Equal(got, ids) {
			t.Errorf("?%s lists %v, want %v", query, got, ids)
		}
	}
	staff.Get("/v1/runs?status=requires_action").Has("runs.0.pending.0.args.text", "c", "runs.0.caller", "web", "runs.0.user", "bob")

	for _, c := range []struct{ key, query, want string }{
		{masterKey, "", "[web web app]"}, {masterKey, "user=ann", "[web app]"}, {staffKey, "", "[web web]"}, {appKey, "", "[app]"},
	} {
		if got := fmt.Sprint(listed(service.As(c.key), "conversations", c.query, "caller")); got != c.want {
			t.Errorf("%s with ?%s lists conversations of %s, want %s", c.key, c.query, got, c.want)
		}
	}
	web.Get("/v1/conversations").Has("conversations.#.id", `["c","d"]`, "conversations.0.title", "hello")
	web.Get("/v1/runs?caller=staff").Want(http.StatusForbidden)
}

func since(run *apptest.Reply) string { return url.QueryEscape(run.Get("created_at").Str) }

func TestBadParametersAreRefused(t *testing.T) {
	service := newWorld(t).start()
	run := pathOf(service.Chat(ask("hello", stored)).Want(http.StatusOK))
	for _, bad := range []string{"%00", "%ff"} {
		for _, name := range []string{"user", "caller", "cursor", "limit", "status", "tool", "conversation", "since"} {
			service.Get("/v1/runs?"+name+"="+bad).Want(http.StatusBadRequest).Has("field", name)
		}
		service.Get("/v1/runs/" + bad).Want(http.StatusNotFound)
		service.Get("/v1/conversations/" + bad).Want(http.StatusNotFound)
		service.Get("/v1/conversations/c?caller=" + bad).Want(http.StatusBadRequest)
		service.Get(run + "?user=" + bad).Want(http.StatusBadRequest)
	}
	service.Get("/v1/runs?limit=0").Want(http.StatusBadRequest)
	service.Get("/v1/runs?limit=101").Want(http.StatusBadRequest)
	service.With("Last-Event-ID", "seven").Get(run+"/events").Want(http.StatusBadRequest).Has("field", "Last-Event-ID")
	service.With("Last-Event-ID", "4294967295.7").Get(run + "/events").Want(http.StatusOK).Done()
	service.Chat(ask("a \x00 in the title", object{"conversation": "c"})).Want(http.StatusOK)
}
