package runs_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	contract "toolchat/api"
	"toolchat/internal/app/apptest"
)

// The columns of the table. The run and the conversation belong to web and its user ann.
var callers = []struct{ name, key, user string }{
	{"none", "", "ann"}, {"wrong key", "wrong-key-0123456789", "ann"}, {"owner", webKey, "ann"}, {"other user", webKey, "bob"},
	{"other key", appKey, "ann"}, {"overseer", staffKey, "ann"}, {"master", masterKey, "ann"},
}

type statuses [7]int

var (
	public  = statuses{200, 200, 200, 200, 200, 200, 200}
	anyKey  = statuses{401, 401, 200, 200, 200, 200, 200}
	readers = statuses{401, 401, 200, 404, 404, 200, 200}
	owners  = statuses{401, 401, 204, 404, 404, 403, 204}
)

var routes = map[string]struct {
	body any
	want statuses
}{
	"GET /healthz":                  {nil, public},
	"GET /readyz":                   {nil, public},
	"GET /metrics":                  {nil, anyKey},
	"GET /v1/models":                {nil, anyKey},
	"GET /v1/tools":                 {nil, anyKey},
	"POST /v1/chat":                 {ask("hello", nil), anyKey},
	"POST /v1/chat/completions":     {ask("hello", nil), anyKey},
	"POST /v1/tools/{name}/invoke":  {`{"args":{"text":"a"}}`, anyKey},
	"GET /v1/runs":                  {nil, anyKey},
	"GET /v1/runs/{id}":             {nil, readers},
	"GET /v1/runs/{id}/events":      {nil, readers},
	"DELETE /v1/runs/{id}":          {nil, owners},
	"POST /v1/runs/{id}/cancel":     {nil, statuses{401, 401, 200, 404, 404, 403, 200}},
	"POST /v1/runs/{id}/approvals":  {approving("refund_a"), statuses{401, 401, 403, 404, 404, 200, 200}},
	"GET /v1/conversations":         {nil, anyKey},
	"GET /v1/conversations/{id}":    {nil, readers},
	"DELETE /v1/conversations/{id}": {nil, owners},
}

func TestEachRouteAgainstEachKindOfCaller(t *testing.T) {
	w := newWorld(t)
	w.config, w.env["TOOLCHAT_API_KEY"] = team, masterKey
	service := w.start()
	web := service.As(webKey)
	for _, route := range declaredRoutes(t) {
		row, listed := routes[route]
		if !listed {
			t.Errorf("%s is not in the table", route)
		}
		for column, caller := range callers {
			method, path, _ := strings.Cut(strings.Replace(route, "{name}", "look", 1), " ")
			id, query := "", "?user="+caller.user
			switch {
			case strings.HasPrefix(path, "/v1/runs"):
				id = web.Chat(ask("call refund:a", object{"user": "ann"})).Want(http.StatusOK).Get("id").Str
			case strings.HasPrefix(path, "/v1/conversations"):
				id = "the-conversation"
				web.Chat(ask("hello", object{"user": "ann", "conversation": id})).Want(http.StatusOK)
				if strings.Contains(path, "{id}") {
					query += "&caller=web"
				}
			}
			client := service.Client
			if caller.key != "" {
				client = client.As(caller.key)
			}
			reply := client.Do(method, strings.Replace(path, "{id}", id, 1)+query, row.body)
			if reply.Status != row.want[column] {
				t.Errorf("%s by %s: status %d, want %d: %.300s", route, caller.name, reply.Status, row.want[column], reply.Body)
			}
			if shown := strings.Contains(reply.Body, id); id != "" && method == http.MethodGet && shown != (readers[column] == http.StatusOK) {
				t.Errorf("%s by %s: shows it: %v", route, caller.name, shown)
			}
		}
	}
	w.wantRan(append(slices.Repeat([]string{"look:a"}, 5), "refund:a", "refund:a")...)
}

func declaredRoutes(t *testing.T) []string {
	document, err := openapi3.NewLoader().LoadFromData(contract.OpenAPI)
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			declared = append(declared, method+" "+path)
		}
	}
	return declared
}

func TestAnOverseerFindsAConversationWithoutNamingItsOwner(t *testing.T) {
	w := newWorld(t)
	w.config, w.env["TOOLCHAT_API_KEY"] = team, masterKey
	service := w.start()
	get := func(key string) *apptest.Reply { return service.As(key).Get("/v1/conversations/c") }
	service.As(webKey).Chat(say(hello)).Want(http.StatusOK)
	get(staffKey).Want(http.StatusOK).Has("caller", "web")
	get(masterKey).Want(http.StatusOK).Has("caller", "web")
	get(appKey).Want(http.StatusNotFound)
	service.As(masterKey).Do(http.MethodDelete, "/v1/conversations/c", nil).Want(http.StatusNotFound)

	service.As(appKey).Chat(say(hello)).Has("messages.#", "2")
	get(masterKey).Want(http.StatusBadRequest).Has("field", "caller")
	service.As(staffKey).Chat(say(hello)).Has("messages.#", "2")
	get(staffKey).Has("caller", "staff")
}

func TestStoredRunsCountAgainstTheirOwnersLimit(t *testing.T) {
	w := newWorld(t)
	w.config = strings.Replace(team, webKey, webKey+", concurrent_runs: 1", 1)
	service, look := w.start(), w.gate("look:a")
	web, staff := service.As(webKey), service.As(staffKey)
	paused := web.Chat(ask("call refund:a", nil)).Want(http.StatusOK)
	eventually(t, "a run was accepted", func() bool { return web.Chat(ask("call look:a", background)).Status == http.StatusAccepted })

	web.Chat(ask("hello", nil)).Want(http.StatusTooManyRequests)
	staff.Post(pathOf(paused)+"/approvals", approving("refund_a")).Want(http.StatusTooManyRequests)
	staff.Chat(ask("hello", nil)).Want(http.StatusOK)
	look.open()
	eventually(t, "the approval was taken", func() bool {
		return staff.Post(pathOf(paused)+"/approvals", approving("refund_a")).Status == http.StatusOK
	})
}
