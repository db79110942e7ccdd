// Package packages installs the npm and Python packages that external tests
// need, once for each manifest, in the user's cache folder.
package packages

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// NPM installs what the package.json in dir asks for, and returns the folder
// that holds node_modules. Programs are in node_modules/.bin.
func NPM(t testing.TB, dir string) string {
	t.Helper()
	return install(t, "node", filepath.Join(dir, "package.json"), "package.json",
		[]string{"npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"})
}

// Python installs a requirements file in a virtual environment, and returns
// that environment's folder. The interpreter and programs are in bin.
func Python(t testing.TB, requirements string) string {
	t.Helper()
	return install(t, "python3", requirements, "requirements.txt",
		[]string{"python3", "-m", "venv", "."},
		[]string{"bin/python", "-m", "pip", "install", "--disable-pip-version-check", "--requirement", "requirements.txt"})
}

// install runs the commands in a folder that holds the manifest as name, unless
// they have already succeeded for this manifest and this version of the runtime.
func install(t testing.TB, runtime, manifestPath, name string, commands ...[]string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("installing %s with %s: %v", manifestPath, runtime, err)
		}
	}
	manifest, err := os.ReadFile(manifestPath)
	must(err)
	version, err := exec.Command(runtime, "--version").Output()
	must(err)
	cache, err := os.UserCacheDir()
	must(err)
	sum := sha256.Sum256(append(version, manifest...))
	folder := filepath.Join(cache, "toolchat-tests", fmt.Sprintf("%s-%x", runtime, sum[:8]))
	must(os.MkdirAll(filepath.Dir(folder), 0o755))

	// Go tests packages in parallel, each in a process of its own.
	lock := flock.New(folder + ".lock")
	must(lock.Lock())
	defer lock.Close()

	finished := filepath.Join(folder, ".installed")
	if _, err := os.Stat(finished); err == nil {
		return folder
	}
	must(os.RemoveAll(folder))
	must(os.Mkdir(folder, 0o755))
	must(os.WriteFile(filepath.Join(folder, name), manifest, 0o644))
	for _, command := range commands {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = folder
		if output, err := cmd.CombinedOutput(); err != nil {
			must(fmt.Errorf("%v: %w\n%s", command, err, output))
		}
	}
	must(os.WriteFile(finished, nil, 0o644))
	return folder
}
