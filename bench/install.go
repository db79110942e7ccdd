package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func buildToolchat(ctx context.Context, l *lab) ([]string, error) {
	if l.Binary != "" {
		return []string{l.Binary}, nil
	}
	binary := filepath.Join(l.scratch, "toolchat")
	build := []string{"go", "build", "-o", binary}
	if l.Profile != "" {
		flags, err := l.profilingFlags()
		if err != nil {
			return nil, err
		}
		build = append(build, flags...)
	}
	return []string{binary}, execute(ctx, "..", append(build, "./cmd/server")...)
}

func goPeer(name string) func(context.Context, *lab) ([]string, error) {
	return func(ctx context.Context, l *lab) ([]string, error) {
		binary := filepath.Join(l.scratch, name)
		return []string{binary}, execute(ctx, ".", "go", "build", "-o", binary, "./peers/"+name)
	}
}

func installAISDK(ctx context.Context, l *lab) ([]string, error) {
	folder, err := l.installPeer(ctx, "aisdk", "node", []string{"package.json", "tsconfig.json", "server.js"},
		[]string{"npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"},
		[]string{"node_modules/.bin/tsc"}) // Its types can be checked only where its packages are.
	return []string{"node", filepath.Join(folder, "server.js")}, err
}

func installLangChain(ctx context.Context, l *lab) ([]string, error) {
	folder, err := l.installPeer(ctx, "langchain", "python3", []string{"requirements.txt", "server.py"},
		[]string{"python3", "-m", "venv", "."},
		[]string{"bin/python", "-m", "pip", "install", "--disable-pip-version-check", "--requirement", "requirements.txt"})
	return []string{filepath.Join(folder, "bin/python"), filepath.Join(folder, "server.py")}, err
}

// installPeer copies a peer's files to the cache and runs the commands there,
// unless they have succeeded for these files and this version of the runtime.
func (l *lab) installPeer(ctx context.Context, name, runtime string, files []string, commands ...[]string) (string, error) {
	version, err := exec.CommandContext(ctx, runtime, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s needs %s; install that, or leave it out with --servers: %w", name, runtime, err)
	}
	l.runtimes = append(l.runtimes, strings.TrimSpace(strings.Replace(string(version), "v", "Node ", 1)))
	contents := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join("peers", name, file))
		if err != nil {
			return "", err
		}
		contents[file] = string(text)
	}
	sum := sha256.Sum256(fmt.Append(version, contents))
	folder := filepath.Join(l.cache, fmt.Sprintf("%s-%x", name, sum[:8]))
	finished := filepath.Join(folder, ".installed")
	if _, err := os.Stat(finished); err == nil {
		return folder, nil
	}
	if err := writeFiles(folder, contents); err != nil {
		return "", err
	}
	for _, command := range commands {
		if err := execute(ctx, folder, command...); err != nil {
			return "", err
		}
	}
	return folder, os.WriteFile(finished, nil, 0o644)
}

func writeFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func execute(ctx context.Context, dir string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return nil
}
