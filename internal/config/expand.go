package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/adrg/xdg"
)

// expander fills in ${...} within one value, so that a variable can never
// change the file's structure.
type expander struct {
	env environment
	dir string
}

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variable     = regexp.MustCompile(`^(?:env:)?([A-Za-z_]\w*)(:-(.*))?$`)
	notInEnvName = regexp.MustCompile(`\W`)
)

func (e expander) expand(text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var first error
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		value, err := e.resolve(match)
		if first == nil {
			first = err
		}
		return value
	})
	return expanded, first
}

func (e expander) resolve(match string) (string, error) {
	if match == "$${" {
		return "${", nil
	}
	name, closed := strings.CutSuffix(match[len("${"):], "}")
	if value, known := e.editorVariable(name); known && closed {
		return value, nil
	}
	if id, isInput := strings.CutPrefix(name, "input:"); isInput && closed {
		source := "TOOLCHAT_INPUT_" + strings.ToUpper(notInEnvName.ReplaceAllString(id, "_"))
		if value := e.env.get(source); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("%s is read from the environment; set %s", match, source)
	}
	parts := variable.FindStringSubmatch(name)
	if parts == nil || !closed || strings.Contains(parts[3], "${") {
		return "", errors.New("write ${NAME} or ${NAME:-default} for a variable, or $${ for a plain ${")
	}
	name, hasDefault, fallback := parts[1], parts[2] != "", parts[3]
	if value := e.env.get(name); value != "" {
		return value, nil
	}
	if !hasDefault {
		return "", fmt.Errorf("%[1]s is not set, or is empty; export it, write ${%[1]s:-default}, or write $${%[1]s} to keep the text", name)
	}
	return fallback, nil
}

// editorVariable knows the names that VS Code and Cursor use in their MCP files.
func (e expander) editorVariable(name string) (string, bool) {
	workspace := e.dir
	if base := filepath.Base(e.dir); base == ".vscode" || base == ".cursor" {
		workspace = filepath.Dir(e.dir)
	}
	switch name {
	case "workspaceFolder":
		return workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(workspace), true
	case "userHome":
		return xdg.Home, true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}
