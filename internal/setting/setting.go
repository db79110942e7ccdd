// Package setting lets any package say which of its settings is wrong, so that
// the config loader can add the file and the line.
package setting

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error is a fault in the setting at Path, a list of keys and list indexes.
type Error struct {
	Path []string
	Err  error
}

func (e *Error) Error() string { return strings.Join(e.Path, ".") + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf reports a fault in key. Say what to write instead, and quote no secret.
func Errorf(key, format string, args ...any) error {
	return &Error{Path: []string{key}, Err: fmt.Errorf(format, args...)}
}

// In places err, which may be nil, under the given keys.
func In(err error, keys ...string) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Path: slices.Concat(keys, inner.Path), Err: inner.Err}
	}
	return &Error{Path: keys, Err: err}
}
