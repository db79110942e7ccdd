package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// contender is a server that can be measured.
type contender struct {
	name, title string
	// install returns the command that starts it.
	install func(context.Context, *lab) ([]string, error)
	// slowness divides its number of conversations, to keep the benchmark short.
	slowness int
	// bytesOnly means that it runs no tools and returns no transcript.
	bytesOnly bool
}

var (
	toolchat = contender{name: "toolchat", title: "toolchat", install: buildToolchat, slowness: 1}
	plain    = contender{name: "plain", title: "plain loop", install: goPeer("plain"), slowness: 1}

	contenders = []contender{
		toolchat,
		plain,
		{name: "floor", title: "bytes only", install: goPeer("floor"), slowness: 1, bytesOnly: true},
	}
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

func execute(ctx context.Context, dir string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return nil
}
