package registry

import (
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// Match reports whether name fits glob, in which * stands for any text and ?
// for one character.
func Match(glob, name string) bool {
	const maxStepsPerCharacter = 100 // Clients write globs too.
	matched, _ := match.MatchLimit(name, glob, maxStepsPerCharacter)
	return matched
}

// MatchAny reports whether name fits one of globs.
func MatchAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Match(glob, name) })
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?") }

// couldMatchPrefix reports whether glob fits some name that starts with prefix.
func couldMatchPrefix(glob, prefix string) bool {
	literal := glob
	if at := strings.IndexAny(glob, "*?"); at >= 0 {
		literal = glob[:at]
	}
	return strings.HasPrefix(literal, prefix) || literal != glob && strings.HasPrefix(prefix, literal)
}
