package openapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolchat/internal/registry"
	"toolchat/internal/tools/openapi"
	"toolchat/internal/tools/remote"
	"toolchat/internal/tools/remote/remotetest"
)

func readShop(t testing.TB) string {
	content, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	summary := func(text string) (all string) {
		tools, _ := load(t, openapi.Config{Spec: write(t, "spec", text), BaseURL: anywhere})
		for _, tool := range tools {
			all += tool.Name + tool.Description + string(tool.Parameters.JSON())
		}
		return all
	}
	for _, clean := range []string{readShop(t), "{\n\t\"openapi\": \"3.1.0\",\n\t\"paths\": {\"\\/a\": {\"get\": {\"summary\": \"é\"}}}\n}\n"} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		for _, variant := range []string{"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "\n\n" + clean + "\n\n", wide} {
			if got, want := summary(variant), summary(clean); got != want {
				t.Errorf("got %s\nwant %s", got, want)
			}
		}
	}
}

// referringTo returns a document with an operation for each parameter's $ref.
func referringTo(refs ...string) string {
	document := "openapi: 3.0.0\npaths:\n"
	for i, ref := range refs {
		document += fmt.Sprintf("  /p%d: {get: {parameters: [{$ref: %q}]}}\n", i, ref)
	}
	return document
}

const sharedParameter = `{name: q, in: query, schema: {type: string}}`

func expectRefused(t *testing.T, status registry.SourceStatus, count int) {
	t.Helper()
	if len(status.Skipped) != count || slices.ContainsFunc(status.Skipped, func(s registry.Skipped) bool { return !strings.Contains(s.Reason, "may only refer") }) {
		t.Errorf("got %+v, want %d refusals", status.Skipped, count)
	}
}

func TestLocalDocumentReadsOnlyItsNeighbours(t *testing.T) {
	server := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, sharedParameter) })
	elsewhere := write(t, "q.yaml", sharedParameter)
	spec := write(t,
		"api/main.yaml", referringTo("parts/my%20q.yaml#/a~1b", "../outside.yaml", elsewhere, "file://"+elsewhere, server.URL),
		"api/parts/my q.yaml", `a/b: {name: q, in: query, schema: {$ref: "../types.json#/Count"}}`,
		"api/types.json", `{"Count": {"$ref": "#/Whole"}, "Whole": {"type": "integer"}}`,
		"outside.yaml", sharedParameter)
	tools, status := load(t, openapi.Config{Spec: spec, BaseURL: anywhere})
	expectRefused(t, status, 4)
	if len(tools) != 1 || !strings.Contains(string(tools[0].Parameters.JSON()), `"q":{"type":"integer"}`) || len(server.Requests()) > 0 {
		t.Errorf("got %q", namesOf(tools))
	}

	_, status, err := openapi.Load(t.Context(), "shop", openapi.Config{Spec: "api/main.yaml", BaseURL: anywhere}, filepath.Dir(filepath.Dir(spec)), nil)
	if err != nil {
		t.Fatal(err)
	}
	expectRefused(t, status, 3) // The config file's folder holds outside.yaml.
}

func TestRemoteDocumentReadsOnlyItsOwnHost(t *testing.T) {
	other := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, sharedParameter) })
	local := write(t, "q.yaml", sharedParameter)
	server := remotetest.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"/docs/main.yaml": referringTo("q.yaml", "file://"+local, other.URL) + "servers: [{url: /v1}]", "/docs/q.yaml": sharedParameter,
		}[r.URL.Path])
	})
	tools, status := load(t, openapi.Config{Spec: server.URL + "/docs/main.yaml"})
	expectRefused(t, status, 2)
	expectRequests(t, remotetest.NewCaller(t, tools), server, []exchange{{"get_p0", `{"q":"x"}`, "GET /v1/p0?q=x", "", ""}})
	if len(other.Requests()) > 0 {
		t.Error("another host was asked")
	}
}

func TestCredentialsGoOnlyWhereTheOperatorSays(t *testing.T) {
	server := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, readShop(t)) })
	config := openapi.Config{Spec: server.URL, Auth: remote.Auth{Headers: map[string]string{"X-Key": "hunter2"}}}
	if _, _, err := openapi.Load(t.Context(), "shop", config, "", remotetest.Transport(t)); err == nil || !strings.Contains(err.Error(), "write https://shop.test/v1 here") {
		t.Errorf("the document chose the host: %v", err)
	}
	for config.BaseURL = range map[string]bool{anywhere: true, server.URL + "/v1": true} {
		load(t, config)
		if sent := server.Last().Header.Get("X-Key") != ""; sent != (config.BaseURL != anywhere) {
			t.Errorf("with the base URL %s, the key was sent for the document: %v", config.BaseURL, sent)
		}
	}
}

func TestFixedValueOfAForwardedHeaderOnlyFetchesTheDocument(t *testing.T) {
	server := remotetest.NewServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "openapi: 3.1.0\npaths: {/a: {get: {}}}") })
	auth := remote.Auth{Headers: map[string]string{"X-Key": "hunter2"}, ForwardHeaders: []string{"x-key"}}
	tools, _ := load(t, openapi.Config{Spec: server.URL + "/doc", BaseURL: server.URL, Auth: auth})
	remotetest.NewCaller(t, tools).Call("shop_get_a", `{}`)
	if seen := server.Requests(); len(seen) != 2 || seen[0].Header.Get("X-Key") != "hunter2" || seen[1].Header.Get("X-Key") != "" {
		t.Errorf("got %+v", seen)
	}
}

func BenchmarkLoad10000(b *testing.B) {
	var document strings.Builder
	document.WriteString("openapi: 3.0.0\npaths:\n")
	for i := range 10_000 {
		fmt.Fprintf(&document, "  /p%d/{id}: {post: {requestBody: {content: {application/json: {schema: {properties: {f%[1]d: {type: string}}}}}}}}\n", i)
	}
	config := openapi.Config{Spec: write(b, "a.yaml", document.String()), BaseURL: anywhere}
	for b.Loop() {
		load(b, config)
	}
}
