package httptool_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/remote"
	"toolchat/internal/tools/remote/remotetest"
)

const parameters = `{"type":"object","properties":{"id":{},"q":{},"customer":{"type":"string"}}}`

// caller returns a caller of one tool, named "it", that takes parameters.
func caller(t *testing.T, config httptool.Config, rules ...registry.Rule) remotetest.Caller {
	t.Helper()
	config.Parameters = []byte(parameters)
	tools, err := httptool.Tools(map[string]httptool.Config{"it": config}, remotetest.Transport(t))
	if err != nil {
		t.Fatal(err)
	}
	return remotetest.NewCaller(t, tools, rules...)
}

func expect(t *testing.T, c remotetest.Caller, args string, status registry.Status, part string) {
	t.Helper()
	if got, text := c.Call("it", args); got != status || !strings.Contains(text, part) {
		t.Errorf("%s: got %s %q, want %s with %q", chat.Excerpt(args), got, text, status, part)
	}
}

func TestArgumentsFindTheirPlace(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	for _, c := range []struct{ method, url, args, line, body string }{
		{"", "/orders/{id}", `{"id":"A-1","q":"a b"}`, "GET /orders/A-1?q=a%20b", ""},
		{"get", "/o/{id}", `{"id":9007199254740993,"q":18446744073709551615}`, "GET /o/9007199254740993?q=18446744073709551615", ""},
		{"GET", "/o/{id}", `{"id":5.0,"q":[1e3,0.10,true]}`, "GET /o/5?q=1000&q=0.10&q=true", ""},
		{"GET", "/o", `{"id":null,"q":{"a":1},"more":""}`, "GET /o?q=%7B%22a%22%3A1%7D&more=", ""},
		{"GET", "/o?v=2&text={q}&n={id}", `{"q":"a&v=3"}`, "GET /o?v=2&text=a%26v%3D3", ""},
		{"GET", "/ü b/{id}.json", `{"id":"a/b"}`, "GET /%C3%BC%20b/a%2Fb.json", ""},
		{"DELETE", "/o/{id}", `{"id":1,"q":"x"}`, "DELETE /o/1?q=x", ""},
		{"POST", "/o/{id}", `{"id":1,"q":{"n":9007199254740993},"more":null}`, "POST /o/1", `{"q":{"n":9007199254740993},"more":null}`},
		{"PUT", "/o/{id}?q={q}", `{"id":1,"q":2}`, "PUT /o/1?q=2", `{}`},
	} {
		expect(t, caller(t, httptool.Config{Method: c.method, URL: server.URL + c.url}), c.args, registry.OK, "ok")
		got := server.Last()
		if got.Line != c.line || got.Body != c.body || (got.Header.Get("Content-Type") == "application/json") != (c.body != "") {
			t.Errorf("%s with %s: got %+v, want %s %s", c.url, c.args, got, c.line, c.body)
		}
	}
}

func TestPathArgumentsStayData(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	it := caller(t, httptool.Config{URL: server.URL + "/orders/{id}/items"})
	for id, segment := range map[string]string{
		"../admin": "..%2Fadmin", "a?b=c": "a%3Fb%3Dc", "a#b": "a%23b", "%2e%2e": "%252e%252e", "a\r\nX-Role: admin": "a%0D%0AX-Role%3A%20admin",
		"{q}": "%7Bq%7D", `..\a`: "..%5Ca", "//other.test": "%2F%2Fother.test", "...": "...",
	} {
		expect(t, it, `{"id":`+chat.Quote(id)+`}`, registry.OK, "ok")
		if got, want := server.Last().Line, "GET /orders/"+segment+"/items"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	sent := len(server.Requests())
	for _, args := range []string{`{"id":".."}`, `{"id":"."}`, `{"id":""}`, `{"id":[".."]}`, `{"id":"..;x"}`, `{"id":null}`, `{}`} {
		expect(t, it, args, registry.Failed, `the argument "id"`)
	}
	if len(server.Requests()) != sent {
		t.Errorf("a refused call was sent: %s", server.Last().Line)
	}
}

func TestArgumentsOverwriteNothing(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	inject := registry.Rule{Match: "it", Inject: map[string]string{"customer": "user"}}
	get := caller(t, httptool.Config{URL: server.URL + "/o?tenant_id=7&q=owner:me+{q}"}, inject)
	for _, name := range []string{"tenant_id", "Tenant_ID", "tenant.id", "tenant_id[]", " tenant_id", "customer[0]"} {
		expect(t, get, `{"q":"x",`+chat.Quote(name)+`:"8"}`, registry.Failed, "would overwrite")
	}
	expect(t, get, `{}`, registry.Failed, `"q" is needed`)
	form := caller(t, httptool.Config{Method: "POST", URL: server.URL, Auth: remote.Auth{Headers: map[string]string{"content-type": "application/x-www-form-urlencoded"}}}, inject)
	expect(t, form, `{"customer[]":"bob"}`, registry.Failed, "would overwrite")
	if len(server.Requests()) > 0 {
		t.Errorf("a refused call was sent: %s", server.Last().Line)
	}

	expect(t, form, `{"customer":"bob","q":{"a":["x&y"]},"id":[1,2]}`, registry.OK, "ok")
	if got, want := server.Last().Body, "q%5Ba%5D%5B0%5D=x%26y&id=1&id=2&customer=alice"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestArgumentsThatMultiplyAreRefused(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	args := `{"` + strings.Repeat("n", 1<<20) + `":[` + strings.Repeat("1,", 10_000) + `1]}`
	expect(t, caller(t, httptool.Config{URL: server.URL}), args, registry.Failed, "URL of more than 1 MiB")
	form := remote.Auth{Headers: map[string]string{"Content-Type": "application/x-www-form-urlencoded"}}
	expect(t, caller(t, httptool.Config{Method: "POST", URL: server.URL, Auth: form}), args, registry.Failed, "form of more than 64 MiB")
}

func TestBadSettingsNameTheirPlace(t *testing.T) {
	const url = `"url":"https://shop.test/?key=hunter2"`
	const oauth2 = `"oauth2":{"token_url":"https://login.test","client_id":"a","client_secret":"hunter2"}`
	for settings, want := range map[string]string{
		`{"my tool":{` + url + `}}`: "my tool: a tool's name has",
		`{"it":{}}`:                 "it.url: write a full address",
		`{"it":{"url":"https://shop.test/{id}?key=hunter2"}}`:                                      "it.url: {id} is not a parameter",
		`{"it":{` + url + `,"method":"FETCH"}}`:                                                    "it.method: ",
		`{"it":{` + url + `,"parameters":{"type":"string"}}}`:                                      "it.parameters: the schema must describe an object",
		`{"it":{` + url + `,"headers":{"X-Key":"hunter2\nb"}}}`:                                    "it.headers.X-Key: the value has a line break",
		`{"it":{` + url + `,"headers":{"X Key":"hunter2"}}}`:                                       "it.headers.X Key: write only a header's name",
		`{"it":{` + url + `,"headers":{"idempotency-key":"1"}}}`:                                   "it.headers.idempotency-key: the service sets",
		`{"it":{` + url + `,"method":"POST","headers":{"Content-Type":"text/xml"}}}`:               "it.headers: arguments are sent as JSON or a form",
		`{"it":{` + url + `,"forward_headers":["Host"]}}`:                                          "it.forward_headers.0: Host is already set",
		`{"it":{` + url + `,"headers":{"X-Token":"hunter2"},"forward_headers":["X-A","x-token"]}}`: "it.forward_headers.1: X-Token is already set by headers",
		`{"it":{` + url + `,` + oauth2 + `,"headers":{"Authorization":"hunter2"}}}`:                "it.headers.Authorization: Authorization is already set by oauth2",
		`{"it":{` + url + `,"oauth2":{"token_url":"login.test"}}}`:                                 "it.oauth2.token_url: ",
	} {
		var configs map[string]httptool.Config
		if err := json.Unmarshal([]byte(settings), &configs, json.RejectUnknownMembers(true)); err != nil {
			t.Fatal(err)
		}
		if _, err := httptool.Tools(configs, nil); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no secret", settings, err, want)
		}
	}
}

func TestEffectFollowsTheMethod(t *testing.T) {
	for method, want := range map[string]registry.Effect{"GET": registry.Read, "HEAD": registry.Read, "PUT": registry.Write, "DELETE": registry.Write} {
		tools, err := httptool.Tools(map[string]httptool.Config{"it": {Method: method, URL: "https://shop.test"}}, nil)
		if err != nil || tools[0].Effect != want || tools[0].Imported {
			t.Errorf("%s: got %+v, %v", method, tools, err)
		}
	}
}

func BenchmarkLoad10000(b *testing.B) {
	configs := map[string]httptool.Config{}
	for i := range 10_000 {
		configs[fmt.Sprint("tool_", i)] = httptool.Config{
			URL: fmt.Sprintf("https://shop.test/%d/{id}", i), Parameters: []byte(strings.Replace(parameters, "customer", fmt.Sprint("p", i), 1)),
			Auth: remote.Auth{Headers: map[string]string{"Authorization": "Bearer hunter2"}},
		}
	}
	for b.Loop() {
		if _, err := httptool.Tools(configs, http.DefaultTransport); err != nil {
			b.Fatal(err)
		}
	}
}
