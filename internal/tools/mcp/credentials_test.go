package mcp

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"toolchat/internal/registry"
)

func TestStatusDoesNotQuoteTheServer(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "hunter2 is not a key", http.StatusUnauthorized)
	}))
	if status := newRig(t).open(object{"s": object{"url": server.URL}}).status(); status.Error != "the server answered HTTP 401 Unauthorized" {
		t.Errorf("%+v", status)
	}
}

func TestCredentialsGoToNoOtherHost(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was reached") }))
	for kind, handler := range map[string]http.HandlerFunc{
		"http": http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"sse": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		config := object{"type": kind, "url": serve(t, handler).URL}
		if status := newRig(t).open(object{"s": config}).status(); !strings.Contains(status.Error, "307") && !strings.Contains(status.Error, "another host") {
			t.Errorf("%s: %+v", kind, status)
		}
	}
}

func TestForwardedHeadersGoWithTheirCallOnly(t *testing.T) {
	server := &script{forgot: http.StatusBadRequest, call: func(p post) {
		p.answer("result", textResult("you are "+p.request.Header.Get("X-User-Token")))
	}}
	tokens := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"of-the-service","token_type":"Bearer"}`)
	}))
	r := start(t, object{
		"url": serve(t, server).URL, "forward_headers": []string{"x-user-token"}, "headers": object{"X-Team": "blue"},
		"oauth2": object{"token_url": tokens.URL, "client_id": "id", "client_secret": "secret"},
	})
	shared := r.snapshot()
	server.forget() // So that the callers cause a ping, a handshake and a listing.
	var callers sync.WaitGroup
	for i := range 16 {
		run, token := shared, "token-of-"+strconv.Itoa(i)
		run.header = http.Header{"X-User-Token": {token}, "Cookie": {"a=b"}}
		callers.Go(func() { run.want("s_a", `{"token":"`+token+`"}`, registry.OK, "you are [redacted]") })
	}
	callers.Wait()
	shared.want("s_a", `{}`, registry.OK, "you are ")
	r.pool.Close()

	for _, p := range server.seen {
		header := p.request.Header
		if header.Get("X-User-Token") != p.body.Get("params.arguments.token").Str || header.Get("Cookie") != "" ||
			header.Get("X-Team") != "blue" || header.Get("Authorization") != "Bearer of-the-service" {
			t.Errorf("%s came with %v", p.body.Raw, header)
		}
	}
}

func TestOwnTokenListsTheToolsButNeverStandsInForAUser(t *testing.T) {
	server := &script{
		list: func(p post) { p.answer("result", `{"tools":`+toolList(p.request.Header.Get("Authorization"))+`}`) },
		call: func(p post) {
			if p.request.Header.Get("Authorization") != "of-ann" {
				http.Error(p, "<"+p.request.Header.Get("Authorization")+"> at "+p.request.URL.String(), http.StatusUnauthorized)
				return
			}
			p.answer("result", textResult("done"))
		},
	}
	run := start(t, object{
		"url": serve(t, server).URL + "/?key=hunter2", "headers": object{"authorization": "own"}, "forward_headers": []string{"Authorization"},
	}).snapshot()
	run.want("s_own", `{}`, registry.Failed, "401 Unauthorized: <> at /?key=[redacted]")
	run.header = http.Header{"Authorization": {"of-ann"}}
	run.want("s_own", `{}`, registry.OK, "done")
}
