package registry

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/match"

	"toolchat/internal/setting"
)

// Match reports whether name fits glob, in which * stands for any text and ?
// for one character.
func Match(glob, name string) bool {
	if !isGlob(glob) {
		return glob == name
	}
	const maxStepsPerCharacter = 100 // Clients write globs too.
	matched, _ := match.MatchLimit(name, glob, maxStepsPerCharacter)
	return matched
}

// MatchAny reports whether name fits one of globs.
func MatchAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Match(glob, name) })
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?") }

// CheckGlobs finds a glob that can match no tool, as CheckRules does for a rule.
func CheckGlobs(globs []string, tools []Tool, latePrefixes []string) error {
	for i, glob := range globs {
		if _, err := matching(glob, tools); err != nil && glob != "*" && !couldMatchLater(glob, latePrefixes) {
			return setting.In(err, strconv.Itoa(i))
		}
	}
	return nil
}

// matching returns the tools that glob fits, or an error if there are none.
func matching(glob string, tools []Tool) ([]Tool, error) {
	var matched []Tool
	names := make([]string, len(tools))
	for i, tool := range tools {
		if names[i] = tool.Name; Match(glob, tool.Name) && tool.Parameters != nil {
			matched = append(matched, tool)
		}
	}
	if len(matched) == 0 {
		return nil, fmt.Errorf("%q matches no tool; the tools are: %s", glob, listNames(names))
	}
	return matched, nil
}

// couldMatchLater reports whether glob may fit a name that starts with one of prefixes.
func couldMatchLater(glob string, prefixes []string) bool {
	literal := glob
	if at := strings.IndexAny(glob, "*?"); at >= 0 {
		literal = glob[:at]
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(literal, prefix) || literal != glob && strings.HasPrefix(prefix, literal)
	})
}
