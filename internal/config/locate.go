package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"toolchat/internal/setting"
)

// lineError is a fault whose line is known better than its path could tell.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return e.err.Error() }

func faultAt(node *yaml.Node, format string, args ...any) error {
	return &lineError{node.Line, fmt.Errorf(format, args...)}
}

// Locate says where the setting that err is about was written: the file and
// the line, or the variable or flag. The path of a *setting.Error must start at
// the file's root. Any other error, and nil, comes back as it is.
func (c *Config) Locate(err error) error {
	if fault, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", c.Path, fault.line, err)
	}
	fault, ok := errors.AsType[*setting.Error](err)
	if !ok {
		return err
	}
	if origin, ok := c.origins[strings.Join(fault.Path, ".")]; ok {
		return fmt.Errorf("%s: %w", origin, fault.Err)
	}
	if line := lineOf(c.document(), fault.Path); line > 0 {
		return fmt.Errorf("%s:%d: %w", c.Path, line, err)
	}
	return err
}

// lineOf returns the line of the last step of path that the file has, or 0.
func lineOf(node *yaml.Node, path []string) (line int) {
	for _, step := range path {
		if node == nil {
			break
		}
		start, next := member(node, step)
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
			start, next = node.Content[i], node.Content[i]
		}
		if node = next; start != nil {
			line = start.Line
		}
	}
	return line
}
