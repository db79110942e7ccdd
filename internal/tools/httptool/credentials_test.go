package httptool_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolchat/internal/registry"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/remote"
	"toolchat/internal/tools/remote/remotetest"
)

func TestEchoedCredentialsAreRedacted(t *testing.T) {
	server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.URL.Query().Get("id"))
		w.WriteHeader(code)
		_, password, _ := r.BasicAuth()
		cookie, _ := r.Cookie("session")
		_ = json.NewEncoder(w).Encode([]any{
			r.Header, r.URL.RawQuery, r.URL.Query(), password, cookie.Value,
			strings.TrimPrefix(r.Header.Get("X-User-Token"), "Bearer "), url.QueryEscape(r.Header.Get("X-Api-Key")),
		})
	})
	it := caller(t, httptool.Config{
		URL: strings.Replace(server.URL, "//", "//me:SECRET-password@", 1) + "/?api_key=SECRET%2Fquery&author=tolkien&sort_key=created",
		Auth: remote.Auth{ForwardHeaders: []string{"x-user-token"}, Headers: map[string]string{
			"X-Api-Key": "SECRET+a/b&c=\n", "X-Shop": "SECRET-without-a-telling-name", "Cookie": "theme=yellow; session=SECRET-cookie",
			"X-Api-Version": "2026-01-01.basil", "X-Tenant": "acme-shop",
		}},
	})
	it.Scope.Header = http.Header{"X-User-Token": {"Bearer SECRET-user"}}
	for _, code := range []string{"200", "401"} {
		_, text := it.Call("it", `{"id":`+code+`}`)
		if strings.Contains(text, "SECRET") || strings.Contains(text, "Basic ") {
			t.Errorf("a credential reached the model: %s", text)
		}
		for _, kept := range []string{"[redacted]", "tolkien", "created", "2026-01-01.basil", "acme-shop"} {
			if !strings.Contains(text, kept) {
				t.Errorf("%q is missing from %s", kept, text)
			}
		}
	}
}

func TestErrorsDoNotQuoteAWebhooksKey(t *testing.T) {
	server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.URL.Path, http.StatusNotFound)
	})
	expect(t, caller(t, httptool.Config{Method: "POST", URL: server.URL + "/hooks/Xk3v9Qm2Lp8Zr4Tn7Wb1Yc5d"}), `{}`, registry.Failed, "Cannot POST /hooks/[redacted]")
}

func TestForwardedHeadersAreEachCallersOwn(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	it := caller(t, httptool.Config{URL: server.URL + "/{id}", Auth: remote.Auth{ForwardHeaders: []string{"X-User-Token"}}})
	var calls sync.WaitGroup
	for i := range 20 {
		mine, id := it, strconv.Itoa(i)
		mine.Scope.Header = http.Header{"X-User-Token": {id}, "X-Other": {"no"}}
		calls.Go(func() { expect(t, mine, `{"id":`+id+`}`, registry.OK, "ok") })
	}
	calls.Wait()
	expect(t, it, `{"id":"nobody"}`, registry.OK, "ok")
	for _, request := range server.Requests() {
		want := strings.TrimPrefix(strings.TrimSuffix(request.Line, "nobody"), "GET /")
		if request.Header.Get("X-User-Token") != want || request.Header.Get("X-Other") != "" {
			t.Errorf("%s came with %v", request.Line, request.Header)
		}
	}
}

func oauth2(login *remotetest.Server) remote.Auth {
	return remote.Auth{OAuth2: &remote.OAuth2{
		TokenURL: login.URL, ClientID: "toolchat", ClientSecret: "SECRET-client", Scopes: []string{"a", "b"}, Params: map[string]string{"audience": "shop"},
	}}
}

// tokenServer hands out SECRET-1, SECRET-2 and so on.
func tokenServer(t *testing.T, seconds int) *remotetest.Server {
	var count atomic.Int32
	return remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"SECRET-%d","token_type":"bearer","expires_in":%d}`, count.Add(1), seconds)
	})
}

func TestOAuth2TokenIsSharedUntilItIsRefused(t *testing.T) {
	login := tokenServer(t, 3600)
	server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("revoked") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, r.Header.Get("Authorization"))
	})
	config := httptool.Config{URL: server.URL, Auth: oauth2(login)}
	tools, err := httptool.Tools(map[string]httptool.Config{"it": config, "other": config}, remotetest.Transport(t))
	if err != nil {
		t.Fatal(err)
	}
	it := remotetest.NewCaller(t, tools)
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { expect(t, it, `{}`, registry.OK, "Bearer [redacted]") })
		calls.Go(func() { it.Call("other", `{}`) })
	}
	calls.Wait()
	if got := login.Requests(); len(got) != 1 || got[0].Body != "audience=shop&grant_type=client_credentials&scope=a+b" {
		t.Errorf("the token endpoint got %+v", got)
	}
	expect(t, it, `{"revoked":true}`, registry.Failed, "HTTP 401 Unauthorized: Bearer [redacted]")
	expect(t, it, `{}`, registry.OK, "")
	if got := server.Last().Header.Get("Authorization"); got != "Bearer SECRET-2" {
		t.Errorf("after a 401, got %q", got)
	}
}

func TestOAuth2TokenIsRenewedBeforeItExpires(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	it := caller(t, httptool.Config{Method: "POST", URL: server.URL, Auth: oauth2(tokenServer(t, 5))})
	for _, want := range []string{"Bearer SECRET-1", "Bearer SECRET-2"} {
		expect(t, it, `{}`, registry.OK, "ok")
		if got := server.Last().Header.Get("Authorization"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWriteWithoutATokenDidNotHappen(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	refusing := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error":"invalid_client","error_description":"SECRET-client is wrong"}`)
	})
	status, text := caller(t, httptool.Config{Method: "POST", URL: server.URL, Auth: oauth2(refusing)}).Call("it", `{}`)
	if status != registry.Failed || !strings.HasSuffix(text, "the token endpoint answered HTTP 401 Unauthorized (invalid_client)") {
		t.Errorf("got %s %q", status, text)
	}
	stalling := remotetest.NewServer(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	impatient := registry.Rule{Match: "it", Timeout: new(100 * time.Millisecond)}
	expect(t, caller(t, httptool.Config{Method: "POST", URL: server.URL, Auth: oauth2(stalling)}, impatient), `{}`, registry.TimedOut, "It had not started")
	if len(server.Requests()) > 0 {
		t.Error("a request was sent without a token")
	}
}
