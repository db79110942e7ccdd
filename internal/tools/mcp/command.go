package mcp

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/joho/godotenv"
	"github.com/kballard/go-shellquote"
)

// command returns a stdio server's program. Its errors quote no setting's value.
func (c Config) command(dir string) (*exec.Cmd, error) {
	variables, err := c.variables(dir)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(from(dir, c.Cwd))
	if info, statErr := os.Stat(folder); err != nil || statErr != nil || !info.IsDir() {
		return nil, errors.New("its cwd is not a folder")
	}
	cmd := exec.Command(locate(c.Command, folder, variables["PATH"]), c.Args...)
	if _, err := exec.LookPath(cmd.Path); err != nil {
		if words := c.words(); len(words) > 1 {
			cmd = exec.Command(locate(words[0], folder, variables["PATH"]), slices.Concat(words[1:], c.Args)...)
		}
	}
	cmd.Dir = folder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		cmd.Env = append(cmd.Env, name+"="+variables[name])
	}
	return cmd, nil
}

// words reads Command as Cursor's blocks may write it: as a line with arguments.
func (c Config) words() []string {
	words, err := shellquote.Split(c.Command)
	if err != nil {
		return nil
	}
	return words
}

// locate looks on the PATH that a config sets, as other clients do. What is not
// there is left for exec to find on the service's.
func locate(command, folder, path string) string {
	if filepath.Base(command) != command {
		return from(folder, command)
	}
	for _, entry := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(from(folder, entry), command)); err == nil {
			return found
		}
	}
	return command
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// variables returns those of envFile and env.
func (c Config) variables(dir string) (map[string]string, error) {
	if c.EnvFile == "" {
		return c.Env, nil
	}
	content, err := os.ReadFile(from(dir, c.EnvFile))
	if err != nil {
		return nil, errors.New("its envFile cannot be read; a relative path starts at the config file's folder")
	}
	variables, err := godotenv.UnmarshalBytes(bytes.TrimPrefix(content, byteOrderMark))
	if err != nil {
		return nil, errors.New("its envFile has a line that is not NAME=value")
	}
	maps.Copy(variables, c.Env)
	return variables, nil
}

var byteOrderMark = []byte("\uFEFF")
