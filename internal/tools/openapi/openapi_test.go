package openapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolchat/internal/registry"
	"toolchat/internal/tools/openapi"
	"toolchat/internal/tools/remote"
	"toolchat/internal/tools/remote/remotetest"
)

// anywhere is the base URL of tools that are not called.
const anywhere = "https://shop.test"

func load(t testing.TB, config openapi.Config) ([]registry.Tool, registry.SourceStatus) {
	t.Helper()
	tools, status, err := openapi.Load(t.Context(), "shop", config, "testdata", remotetest.Transport(t))
	if err != nil {
		t.Fatal(err)
	}
	return tools, status
}

// write saves files in a new folder and returns the first one's path.
func write(t testing.TB, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(dir, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, namesAndTexts[0])
}

func namesOf(tools []registry.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

type exchange struct{ tool, args, line, contentType, body string }

func expectRequests(t *testing.T, shop remotetest.Caller, server *remotetest.Server, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		status, text := shop.Call("shop_"+e.tool, e.args)
		if got := server.Last(); status != registry.OK || got.Line != e.line || got.Body != e.body || got.Header.Get("Content-Type") != e.contentType {
			t.Errorf("%s %s: %s %q\n got %+v\nwant %+v", e.tool, e.args, status, text, got, e)
		}
	}
}

const (
	asJSON = "application/json"
	asForm = "application/x-www-form-urlencoded"
)

func TestOperationsBecomeRequests(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	tools, _ := load(t, openapi.Config{Spec: "shop.yaml", BaseURL: server.URL + "/v2/"})
	shop := remotetest.NewCaller(t, tools)
	const nested = `{"item":{"parts":[{"parts":[{"name":"bolt"}]}]},"coupon":null}`
	expectRequests(t, shop, server, []exchange{
		{"listOrders", `{"status":["open","paid"],"ids":[1,2],"page_size":5}`, "GET /v2/orders?status=open&status=paid&ids=1,2&page%5Bsize%5D=5", "", ""},
		{"listOrders", `{"created":{"gt":1},"extra":{"a":"b"},"where":{"c":1}}`, "GET /v2/orders?created%5Bgt%5D=1&a=b&where=%7B%22c%22%3A1%7D", "", ""},
		{"createOrder", nested, "POST /v2/orders", asJSON, nested},
		{"moveOrder", `{"id":9223372036854775807,"query_id":"q","body":{"id":2}}`, "PUT /v2/orders/9223372036854775807?id=q", asJSON, `{"id":2}`},
		{"moveOrder", `{"id":1}`, "PUT /v2/orders/1", "", ""},
		{"patchOrder", `{"id":1,"body":[{"op":"remove"}]}`, "PATCH /v2/orders/1", "application/json-patch+json", `[{"op":"remove"}]`},
		{"delete_orders_id", `{"id":1}`, "DELETE /v2/orders/1", "", ""},
		{"delete_orders_id", `{"id":1,"reason":"late"}`, "DELETE /v2/orders/1", asJSON, `{"reason":"late"}`},
		{"charge", `{"amount":5,"expand":["a"],"tags":["x","y,z"],"lines":[{"n":1}]}`, "POST /v2/charges", asForm, "amount=5&expand%5B0%5D=a&tags=x,y%2Cz&lines%5B0%5D%5Bn%5D=1"},
		{"note", `{"unlisted":"../a","body":"one\ntwo"}`, "POST /v2/notes/..%2Fa", "text/plain", "one\ntwo"},
	})

	if status, text := shop.Call("shop_listOrders", `{"extra":{"api_key":"mine"}}`); status != registry.Failed {
		t.Errorf("a key of the model's own: got %s %q", status, text)
	}
	shop.Call("shop_avatar", `{"alt":"a cat"}`)
	if got := server.Last(); !strings.HasPrefix(got.Header.Get("Content-Type"), "multipart/form-data; boundary=") || !strings.Contains(got.Body, "name=\"alt\"\r\n\r\na cat") {
		t.Errorf("got %+v", got)
	}
	for _, c := range [][2]string{
		{"createOrder", `{}`}, {"createOrder", `{"item":{},"id":1}`}, {"createOrder", `{"item":{"parts":[{"parts":[{"name":[]}]}]}}`},
		{"moveOrder", `{"id":9223372036854775808}`}, {"delete_orders_id", `{"id":1,"note":"x"}`}, {"listOrders", `{"page_size":0}`}, {"avatar", `{"image":"x"}`},
	} {
		if status, text := shop.Call("shop_"+c[0], c[1]); status != registry.InvalidArguments {
			t.Errorf("%s: got %s %q", c, status, text)
		}
	}
}

func TestModelNeitherSeesNorSetsCredentials(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	tools, _ := load(t, openapi.Config{
		Spec: "shop.yaml", BaseURL: server.URL + "?api_key=hunter2",
		Auth: remote.Auth{Headers: map[string]string{"x-tenant": "acme"}},
	})
	shop := remotetest.NewCaller(t, tools)
	for _, name := range []string{"api_key", "x-api-key", "X-Tenant", "Authorization", "Idempotency-Key"} {
		if status, _ := shop.Call("shop_listOrders", `{"`+name+`":"mine"}`); status != registry.InvalidArguments || strings.Contains(string(tools[0].Parameters.JSON()), name) {
			t.Errorf("%s is open to the model: %s", name, status)
		}
	}
	for _, args := range []string{`{"extra":{"api_key":"mine"}}`, `{"extra":{"status":"any"}}`, `{"X-Trace":"a\r\nX-Tenant: other"}`} {
		if status, text := shop.Call("shop_listOrders", args); status != registry.Failed || len(server.Requests()) > 0 {
			t.Errorf("%s: got %s %q", args, status, text)
		}
	}
	shop.Call("shop_listOrders", `{"X-Trace":"t 1","theme":"a; admin=1"}`)
	if got := server.Last(); got.Line != "GET /orders?api_key=hunter2" || got.Header.Get("X-Tenant") != "acme" ||
		got.Header.Get("X-Trace") != "t 1" || got.Header.Get("Cookie") != "theme=a%3B%20admin%3D1" {
		t.Errorf("got %+v", got)
	}
}

func TestToolsAndSkippedOperations(t *testing.T) {
	tools, status := load(t, openapi.Config{Spec: "shop.yaml"})
	list, create := tools[0], tools[1]
	if list.Description != "List orders\nNewest first.\nSee the guide." || create.Description != "POST /orders" ||
		list.Effect != registry.Read || create.Effect != registry.Write || !create.Imported || create.Source != "openapi:shop" {
		t.Errorf("got %+v and %+v", list, create)
	}
	want := []registry.Skipped{
		{Name: "shop_upload", Reason: "it uploads a file, and a model can only write text"},
		{Name: "shop_broken", Reason: `$ref "#/components/parameters/Gone" points at nothing`},
		{Name: "shop_search", Reason: "it needs a body, which GET cannot have"},
		{Name: "shop_misspelled", Reason: `the parameter "all" in "url" cannot be sent; check its "name" and "in"`},
	}
	if status.State != registry.SourceReady || !slices.Equal(status.Skipped, want) {
		t.Errorf("got %+v", status)
	}

	tools, status = load(t, openapi.Config{Spec: "shop.yaml", Filter: remote.Filter{Include: []string{"*Order"}, Exclude: []string{"shop_move*"}}})
	if got := namesOf(tools); !slices.Equal(got, []string{"shop_createOrder", "shop_patchOrder"}) || len(status.Skipped) > 0 {
		t.Errorf("got %q and %+v", got, status)
	}
}

func TestClashingIdsDoNotDependOnOrder(t *testing.T) {
	paths := []string{`/a: {get: {operationId: list}}`, `/b: {get: {operationId: list}}`, `"/c/{id}": {get: {}}`, `/c/id: {get: {}}`, `/d: {get: {operationId: x/y}}`, `/e: {get: {operationId: 一覧}}`}
	names := func() []string {
		tools, _ := load(t, openapi.Config{Spec: write(t, "a.yaml", "openapi: 3.1.0\npaths: {"+strings.Join(paths, ",")+"}"), BaseURL: anywhere})
		remotetest.NewCaller(t, tools) // It refuses a name that is illegal or repeated.
		return namesOf(tools)
	}
	forwards := names()
	slices.Reverse(paths)
	backwards := names()
	slices.Reverse(backwards)
	if !slices.Equal(forwards, backwards) || forwards[0] != "shop_list_get_a" || forwards[4] != "shop_x_y" || forwards[5] != "shop_get_e" {
		t.Errorf("got %q and %q", forwards, backwards)
	}
}

func TestSwagger(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	tools, status := load(t, openapi.Config{Spec: write(t, "a.yaml", `
swagger: 2.0
host: `+strings.TrimPrefix(server.URL, "http://")+`
basePath: /v1
schemes: [http]
securityDefinitions: {key: {type: apiKey, in: query, name: key}}
parameters:
  Tags: {name: tags, in: query, type: array, items: {type: string}}
definitions:
  Pet: {required: [name], properties: {name: {type: string}, age: {type: integer, x-nullable: true}}}
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, type: integer}]
    get:
      operationId: find
      parameters:
        - $ref: "#/parameters/Tags"
        - {name: any, in: query, type: array, collectionFormat: multi, items: {type: string}}
        - {name: all, in: query, type: array, collectionFormat: pipes, items: {type: string}}
        - {name: key, in: query, type: string, required: true}
    put: {operationId: save, parameters: [{name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}]}
    post: {operationId: rename, parameters: [{name: id, in: formData, type: string, required: true}, {name: to, in: formData, type: string}]}
    patch: {operationId: photo, consumes: [multipart/form-data], parameters: [{name: file, in: formData, type: file, required: true}]}
`)})
	expectRequests(t, remotetest.NewCaller(t, tools), server, []exchange{
		{"find", `{"id":1,"tags":["a","b"],"any":["c","d"],"all":["e","f"]}`, "GET /v1/pets/1?tags=a,b&any=c&any=d&all=e%7Cf", "", ""},
		{"save", `{"id":1,"name":"Rex","age":null}`, "PUT /v1/pets/1", asJSON, `{"name":"Rex","age":null}`},
		{"rename", `{"id":1,"form_id":"x y","to":"z"}`, "POST /v1/pets/1", asForm, "id=x%20y&to=z"},
	})
	if len(status.Skipped) != 1 || status.Skipped[0].Name != "shop_photo" {
		t.Errorf("got %+v", status)
	}
}

func TestServersOfTheDocument(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	tools, _ := load(t, openapi.Config{Spec: write(t, "a.yaml", fmt.Sprintf(`
openapi: 3.1.0
servers: [{url: "%s/{version}/", variables: {version: {default: v3}}}]
paths:
  /a: {get: {}}
  "/b?kind=x#again": {get: {}, servers: [{url: "%[1]s/other"}]}
  "@other.test/c": {get: {}}
`, server.URL))})
	expectRequests(t, remotetest.NewCaller(t, tools), server, []exchange{
		{"get_a", `{}`, "GET /v3/a", "", ""}, {"get_b_kind_x_again", `{}`, "GET /other/b?kind=x", "", ""}, {"get_other_test_c", `{}`, "GET /v3/@other.test/c", "", ""},
	})
}

func TestBaseURLWithoutAPathOnlyMovesTheHost(t *testing.T) {
	server := remotetest.NewServer(t, nil)
	const swagger, relative = "swagger: '2.0'\nhost: shop.test\nbasePath: /v1", "openapi: 3.1.0\nservers: [{url: /v1}]"
	for _, c := range []struct{ head, path, want string }{
		{swagger, "", "/v1/a"}, {swagger, "?k=a/b", "/v1/a?k=a/b"}, {swagger, "/", "/a"}, {swagger, "/v2", "/v2/a"},
		{relative, "", "/v1/a"}, {relative, "/v1", "/v1/a"},
		{"openapi: 3.1.0\nservers: [{url: 'https://shop.test/v1'}]", "", "/a"},
	} {
		tools, _ := load(t, openapi.Config{Spec: write(t, "a.yaml", c.head+"\npaths: {/a: {get: {}}}"), BaseURL: server.URL + c.path})
		expectRequests(t, remotetest.NewCaller(t, tools), server, []exchange{{"get_a", `{}`, "GET " + c.want, "", ""}})
	}
}

func TestExcludedNameStaysOutWhenItIsContested(t *testing.T) {
	spec := write(t, "a.yaml", "openapi: 3.1.0\npaths: {/a: {get: {operationId: wipe}, put: {operationId: wipe}, post: {}}}")
	tools, _ := load(t, openapi.Config{Spec: spec, BaseURL: anywhere, Filter: remote.Filter{Exclude: []string{"shop_wipe"}}})
	if got := namesOf(tools); !slices.Equal(got, []string{"shop_post_a"}) {
		t.Errorf("got %q", got)
	}
}

func TestBadSettingsAndDocuments(t *testing.T) {
	const good = "openapi: 3.0.0\npaths: {/a: {get: {}}}"
	spec := func(text string) openapi.Config {
		return openapi.Config{Spec: write(t, "a.yaml", text), BaseURL: anywhere}
	}
	missing := remotetest.NewServer(t, http.NotFound)
	closed := remotetest.NewServer(t, nil)
	closed.Close()
	for want, config := range map[string]openapi.Config{
		"spec: add the document's path":                 {},
		"spec: open ":                                   {Spec: "gone.yaml"},
		"spec: write a file's path":                     {Spec: "ftp://shop.test/a.yaml"},
		"spec: the server answered HTTP 404":            {Spec: missing.URL + "/?key=hunter2"},
		"spec: the request was not sent":                {Spec: closed.URL + "/?key=hunter2"},
		"spec: it is empty":                             spec("# nothing"),
		"spec: it is neither JSON nor YAML: ":           spec("a: 1\nb: [\n"),
		"spec: this is not an OpenAPI document":         spec("<html></html>"),
		`spec: the document has version "1.2"`:          spec(`{"swagger": "1.2"}`),
		"spec: the document has no operations":          spec("openapi: 3.1.0"),
		"spec: line 1 is nested more than":              spec("a: &a [*a]"),
		"base_url: the document gives no full address":  {Spec: write(t, "a.yaml", good+"\nservers: [{url: /v1}]")},
		"base_url: write a full address":                {Spec: "shop.yaml", BaseURL: "shop.test"},
		"base_url: write the address out":               {Spec: "shop.yaml", BaseURL: anywhere + "/{v}"},
		"include: no operation matches":                 {Spec: "shop.yaml", Filter: remote.Filter{Include: []string{"typo"}}},
		"forward_headers.0: write only a header's name": {Spec: "shop.yaml", Auth: remote.Auth{ForwardHeaders: []string{""}}},
	} {
		_, status, err := openapi.Load(t.Context(), "shop", config, "testdata", remotetest.Transport(t))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || status.State != registry.SourceDown {
			t.Errorf("got %v and %+v, want %q", err, status, want)
		}
	}
}
