//go:build external

package docs_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
)

// The tests of test/clients run these pages, and compare what they print.
var runElsewhere = map[string]bool{"clients.md": true, "support-bot.md": true}

var madeUpHost = regexp.MustCompile(`https://[\w.]+\.internal`)

// prelude makes a refusal fail a block, and turns make into a check that the
// target exists: CI runs the targets themselves.
const prelude = `set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
make() { command make --dry-run -C "$CHECKOUT" "$@"; }
`

// calculating is a model that multiplies once and then answers.
func calculating(request providertest.Request) providertest.Reply {
	if request.Last().Role == "user" {
		return providertest.Calls(providertest.Call{ID: "call_1", Name: "calculate", Arguments: `{"expression":"123 * 456"}`})
	}
	return providertest.Text("123 times 456 is 56088.")
}

// TestCommandsWork runs each block of curl and make commands against a service
// with the config that stands above it. Other blocks need Docker, a cluster or
// a provider, so only their syntax is checked.
func TestCommandsWork(t *testing.T) {
	checkout, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	runnable := regexp.MustCompile(`\bcurl\b|\A(?:(?:\w+=\S+ )*make .*\n)+\z`)
	eachPage(t, func(t *testing.T, path string) {
		settings, scratch := "", t.TempDir()
		var service *apptest.Service
		for _, b := range blocksOf(t, path) {
			switch {
			case b.language == "yaml":
				settings, service = b.text, nil
			case b.language != "sh":
			case runElsewhere[filepath.Base(path)] || !runnable.MatchString(b.text):
				shell(t, b.text, exec.Command("bash", "-n"))
			default:
				if service == nil {
					service = serviceFor(t, settings)
				}
				bash := exec.Command("bash")
				bash.Dir, bash.Env = scratch, append(os.Environ(), "CHECKOUT="+checkout)
				shell(t, prelude+strings.ReplaceAll(b.text, "localhost:8080", strings.TrimPrefix(service.URL, "http://")), bash)
			}
		}
	})
}

func serviceFor(t *testing.T, settings string) *apptest.Service {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status":"shipped"}`) }))
	t.Cleanup(shop.Close)
	settings = madeUpHost.ReplaceAllString(settings, shop.URL)
	if strings.Contains(settings, "https://") || strings.Contains(settings, "command:") {
		t.Fatalf("this config would reach beyond the test:\n%s", settings)
	}
	return apptest.Start(t, apptest.Options{Provider: providertest.NewFunc(t, calculating).URL, Config: settings, Env: variablesOf(settings)})
}

var failedRun = regexp.MustCompile(`"status": ?"(failed|error|invalid_arguments|unknown_tool)"`)

func shell(t *testing.T, script string, bash *exec.Cmd) {
	t.Helper()
	bash.Stdin = strings.NewReader(script)
	if output, err := bash.CombinedOutput(); err != nil || failedRun.Match(output) {
		t.Errorf("%s\n%v: %s", script, err, bytes.TrimSpace(output))
	}
}
