package playground_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
)

// fetch bypasses the client's check against the contract, which has no pages.
func fetch(t *testing.T, client apptest.Client, method, path string) (int, http.Header, string) {
	t.Helper()
	response, err := client.Send(t.Context(), method, path, nil)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, response.Header, string(body)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPagesAndTheirAssetsAreServedUnderAPolicyWithoutAKey(t *testing.T) {
	service := apptest.Start(t, apptest.Options{Env: map[string]string{"TOOLCHAT_API_KEY": "a-key-that-nobody-sends"}})
	paths := []string{"/", "/docs"}
	for _, page := range paths {
		_, _, html := fetch(t, service.Client, http.MethodGet, page)
		if strings.Contains(html, "//") {
			t.Errorf("%s names another origin", page)
		}
		for _, match := range regexp.MustCompile(`"(assets/[^"]+)"`).FindAllStringSubmatch(html, -1) {
			paths = append(paths, "/"+match[1])
		}
	}
	must(t, fs.WalkDir(os.DirFS("."), "assets", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, "/"+path)
		}
		return err
	}))

	for _, path := range paths {
		status, header, body := fetch(t, service.Client, http.MethodGet, path)
		policy := header.Get("Content-Security-Policy")
		if status != http.StatusOK || body == "" || header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: status %d, %d bytes, headers %v", path, status, len(body), header)
		}
	}
}

func TestAssetsAreRevalidatedAndNothingElseIsServed(t *testing.T) {
	service := apptest.Start(t, apptest.Options{})
	_, header, _ := fetch(t, service.Client, http.MethodHead, "/assets/js/main.js")
	if status, _, _ := fetch(t, service.With("If-None-Match", header.Get("ETag")), http.MethodGet, "/assets/js/main.js"); status != http.StatusNotModified {
		t.Errorf("an unchanged asset has status %d", status)
	}
	for _, path := range []string{"/assets/missing.js", "/assets/js/", "/assets/../pages/playground.html", "/assets/swagger/missing.js"} {
		if status, _, body := fetch(t, service.Client, http.MethodGet, path); status != http.StatusNotFound || !strings.Contains(body, `"not_found"`) {
			t.Errorf("%s: status %d: %.200s", path, status, body)
		}
	}
	if _, _, body := fetch(t, service.Client, http.MethodGet, "/openapi.yaml"); !strings.HasPrefix(body, "openapi: 3") {
		t.Errorf("/openapi.yaml = %.200s", body)
	}
}
