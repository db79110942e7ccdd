//go:build external

package clients_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"toolchat/internal/testkit/packages"
)

// run runs a program in dir with further variables, and fails the test if it fails.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pythonProgram(t *testing.T, name string) string {
	return filepath.Join(packages.Python(t, "testdata/requirements.txt"), "bin", name)
}

func sdkVariables(t *testing.T) []string {
	return []string{"OPENAI_BASE_URL=" + serveSDKs(t).URL + "/v1", "OPENAI_API_KEY=" + apiKey}
}

func TestPythonSDKAndLangChain(t *testing.T) {
	t.Parallel()
	env := append(sdkVariables(t), "PYTHONDONTWRITEBYTECODE=1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "LANGSMITH_TRACING=false")
	t.Log(run(t, "testdata", env, pythonProgram(t, "pytest"), "--quiet", "--tb=short", "-p", "no:cacheprovider"))
}

func TestNodeSDK(t *testing.T) {
	t.Parallel()
	// Node looks for packages beside the file that imports them.
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	must(t, os.Symlink(filepath.Join(packages.NPM(t, "testdata"), "node_modules"), filepath.Join(dir, "node_modules")))
	t.Log(run(t, dir, sdkVariables(t), "node", "--test", "--test-reporter=spec", "openai.test.js"))
}
