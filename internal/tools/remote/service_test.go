package remote_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/tools/remote/remotetest"
)

func TestRemoteToolsInTheWholeService(t *testing.T) {
	shop := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/spec":
			fmt.Fprint(w, "openapi: 3.1.0\npaths: {/refunds: {post: {operationId: refund}}, /cards: {delete: {operationId: drop}}}")
		case "/refunds":
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprintf(w, `{"id":9007199254740993,"seen":%q,"margin":3}`, r.Header.Get("X-User-Token"))
		}
	})
	service := apptest.Start(t, apptest.Options{Env: map[string]string{"SHOP": shop.URL}, Config: `
tools:
  http:
    order:
      parameters: {type: object, properties: {id: {type: string}, customer: {type: string}}}
      url: "${SHOP}/orders/{id}"
      forward_headers: [X-User-Token]
  openapi:
    billing: {spec: "${SHOP}/spec"}
  policy:
    - {match: order, inject: {customer: user}, select: "{id, seen}"}
    - {match: billing_refund, approval: never}
`})
	user := service.With("X-User-Token", "alices-token")
	user.Post("/v1/tools/order/invoke", `{"args":{"id":"../a","customer":"bob"},"user":"alice"}`).Want(http.StatusOK).
		Has("message.content", `{"id":9007199254740993,"seen":"[redacted]"}`)
	if got := shop.Last().Line; got != "GET /orders/..%2Fa?customer=alice" {
		t.Errorf("got %s", got)
	}

	user.Post("/v1/tools/billing_drop/invoke", `{"args":{}}`).Want(http.StatusForbidden)
	user.Post("/v1/tools/billing_refund/invoke", `{"args":{}}`).Want(http.StatusOK).Has("execution.status", "outcome_unknown")
	if got := shop.Requests(); len(got) != 3 || got[2].Header.Get("Idempotency-Key") == "" || got[2].Header.Get("X-User-Token") != "" {
		t.Errorf("want the document, the order and one refund without the user's token; got %+v", got)
	}
}

func TestFaultInASourceNamesItsLine(t *testing.T) {
	_, err := apptest.TryStart(t, apptest.Options{Config: "tools:\n  openapi:\n    billing:\n      spec: gone.yaml\n"})
	if err == nil || !strings.Contains(err.Error(), "toolchat.yaml:4") || !strings.Contains(err.Error(), "tools.openapi.billing.spec: ") {
		t.Errorf("got %v", err)
	}
}
