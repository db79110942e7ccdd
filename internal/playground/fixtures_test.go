//go:build external

package playground_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

func call(id, name, arguments string) providertest.Call {
	return providertest.Call{ID: id, Name: name, Arguments: arguments}
}

// echoModel answers each question with its text.
func echoModel(t *testing.T) *providertest.Server {
	return providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		return providertest.Text("You said: " + request.Last().Content)
	})
}

// trickle is a reply that streams each piece as it comes, and ends when pieces is closed.
func trickle(pieces <-chan string) providertest.Reply {
	return providertest.Handle(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case <-r.Context().Done():
				return
			case piece, more := <-pieces:
				if !more {
					fmt.Fprint(w, "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":%s}}]}\n\n", quote(piece))
				_ = http.NewResponseController(w).Flush()
			}
		}
	})
}

type refundArgs struct {
	Order int64  `json:"order" jsonschema:"The order's id."`
	To    string `json:"to,omitempty" jsonschema:"The account that gets the money."`
}

const refundsNeedApproval = "tools: {policy: [{match: refund, approval: required}]}\n"

// refundTool sends the order of each refund that it makes.
func refundTool() ([]registry.Tool, chan int64) {
	refunded := make(chan int64, 10)
	return []registry.Tool{registry.Func("refund", "Refunds an order.", registry.Write, func(_ context.Context, args refundArgs) (string, error) {
		refunded <- args.Order
		return fmt.Sprintf("Refunded order %d.", args.Order), nil
	})}, refunded
}

// gateway is a proxy that serves the service under /ai, and can answer in its place.
type gateway struct {
	*httptest.Server
	problems sync.Map
}

func newGateway(t *testing.T, service *apptest.Service) *gateway {
	target, err := url.Parse(service.URL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	g := &gateway{}
	g.Server = httptest.NewServer(http.StripPrefix("/ai", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, found := g.problems.Load(r.URL.Path); found {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprint(w, body)
			return
		}
		proxy.ServeHTTP(w, r)
	})))
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) refuse(path, code, detail string) {
	g.problems.Store(path, fmt.Sprintf(`{"status":503,"code":%s,"detail":%s,"retryable":true}`, quote(code), quote(detail)))
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %q, want %q", what, got, want)
	}
}

func contents(request providertest.Request) string {
	var texts []string
	for _, message := range request.Messages {
		texts = append(texts, message.Content)
	}
	return strings.Join(texts, "|")
}
