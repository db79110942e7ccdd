//go:build external

package main

import (
	"os"
	"path/filepath"
	"testing"

	"toolchat/internal/testkit/packages"
)

func TestMCPExample(t *testing.T) {
	t.Parallel()
	// Among the installed packages, npx finds the server without a download.
	dir, err := os.MkdirTemp(packages.NPM(t, "../../internal/tools/mcp/testdata"), "example")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	for _, folder := range []string{"examples", "docs"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS("../../"+folder)); err != nil {
			t.Fatal(err)
		}
	}

	service := startService(t, "", relay(t, "manual_read_text_file", `{"path": "configuration.md"}`),
		"TOOLCHAT_CONFIG="+filepath.Join(dir, "examples", "mcp-tools.yaml"), "PATH="+os.Getenv("PATH"))
	eventually(t, func() string { return service.get("/v1/tools") }, "manual_edit_file")
	expectIn(t, service.ask("What does SIGHUP do?"), "| SIGHUP | Reloads |")
}
