//go:build external

// Package packaging runs the service in each form in which it is handed out.
package packaging

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/provider/providertest"
	"toolchat/internal/testkit/running"
)

const apiKey = "a-key-for-the-packaging-tests"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// settings starts a provider whose model multiplies with the calculator, and returns the variables that use it.
func settings(t *testing.T) []string {
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if last := request.Last(); last.Role == "tool" {
			return providertest.Text("It is " + last.Content + ".")
		}
		return providertest.Calls(providertest.Call{ID: "call_1", Name: "calculate", Arguments: `{"expression": "123 * 456"}`})
	})
	return []string{"OPENAI_BASE_URL=" + model.URL, "OPENAI_API_KEY=the-providers-key", "TOOLCHAT_API_KEY=" + apiKey}
}

// checkService runs a tool chat, reads it back from the database, and fetches the files that the binary embeds.
func checkService(t *testing.T, url string) {
	t.Helper()
	curl := func(path string, args ...string) string {
		t.Helper()
		return running.Output(t, "curl", append(args, "--silent", "--show-error", "--fail-with-body", "--oauth2-bearer", apiKey, url+path)...)
	}
	run := curl("/v1/chat", "-d", `{"messages": [{"role": "user", "content": "What is 123 * 456?"}], "store": true}`)
	for _, reply := range []string{run, curl("/v1/runs/" + gjson.Get(run, "id").String())} {
		if gjson.Get(reply, "output").String() != "It is 56088." {
			t.Errorf("got %s", reply)
		}
	}
	for _, path := range []string{"/", "/docs", "/openapi.yaml"} {
		if curl(path) == "" {
			t.Errorf("%s is empty", path)
		}
	}
}

// checkBinary runs a binary in an empty folder, with an empty home and no programs on PATH.
func checkBinary(t *testing.T, binary string) {
	t.Helper()
	cmd := exec.Command(binary)
	cmd.Dir = t.TempDir()
	cmd.Env = append(settings(t), "TOOLCHAT_LISTEN=127.0.0.1:0", "HOME="+t.TempDir(), "XDG_DATA_HOME=", "PATH=")
	checkService(t, running.Start(t, cmd).URL)
}

func TestArchive(t *testing.T) {
	dist := t.TempDir()
	running.Output(t, "make", "-C", running.Checkout(t), "dist", "VERSION=v1.2.3", "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	name := "toolchat_v1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	archive, err := os.ReadFile(filepath.Join(dist, name+".tar.gz"))
	must(t, err)
	checksums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name); string(checksums) != want {
		t.Errorf("SHA256SUMS holds %q, want %q", checksums, want)
	}

	running.Output(t, "tar", "-C", dist, "-xzf", filepath.Join(dist, name+".tar.gz"))
	binary := filepath.Join(dist, name, "toolchat")
	if got := running.Output(t, binary, "--version"); got != "toolchat v1.2.3" {
		t.Errorf("--version prints %q", got)
	}
	checkBinary(t, binary)
}

// TestClone sees only what is committed, and so catches a needed file that git ignores.
func TestClone(t *testing.T) {
	clone, prefix := t.TempDir(), t.TempDir()
	running.Output(t, "git", "clone", "--quiet", "file://"+running.Checkout(t), clone)
	running.Output(t, "make", "-C", clone, "install", "PREFIX="+prefix)
	must(t, os.RemoveAll(clone))
	checkBinary(t, filepath.Join(prefix, "bin", "toolchat"))
}
