package provider

import (
	"strings"
	"unicode/utf8"
)

// text is a string that arrives in pieces. It joins them while they are still
// escaped, so a character that is split between two pieces comes out whole.
type text struct {
	// A string that comes in one piece stays in first, and is never copied.
	first  string
	joined []byte
	// held is the start of a character that is still to be passed on.
	held string
}

// add appends a JSON string.
func (t *text) add(value string) {
	if t.first == "" {
		t.first = value
		return
	}
	if t.joined == nil {
		t.joined = append(t.joined, t.first...)
	}
	t.joined = append(t.joined[:len(t.joined)-1], value[1:]...)
}

// addLive is add, and returns the whole characters that are new.
func (t *text) addLive(value string) string {
	t.add(value)
	fresh := t.held + value[1:len(value)-1]
	whole := len(fresh) - unfinished(fresh)
	t.held = fresh[whole:]
	return unescape(fresh[:whole])
}

// unfinished returns the length of the partial character that ends escaped text:
// the first bytes of a rune, or the first half of a surrogate pair.
func unfinished(escaped string) int {
	const escapeLength = len(`\ud83d`)
	if start := len(escaped) - escapeLength; start >= 0 && escaped[start] == '\\' && escaped[start+1] == 'u' {
		code := strings.ToLower(escaped[start+2:])
		backslashes := start - len(strings.TrimRight(escaped[:start], `\`))
		if backslashes%2 == 0 && "d800" <= code && code <= "dbff" {
			return escapeLength
		}
	}
	for n := 1; n < utf8.UTFMax && n <= len(escaped); n++ {
		if tail := escaped[len(escaped)-n:]; utf8.RuneStart(tail[0]) {
			if utf8.FullRuneInString(tail) {
				break
			}
			return n
		}
	}
	return 0
}

func (t *text) raw() string {
	if t.joined != nil {
		return string(t.joined)
	}
	return t.first
}

func (t *text) empty() bool { return len(t.first) <= len(`""`) && len(t.joined) <= len(`""`) }

func (t *text) is(value string) bool {
	return t.joined == nil && t.first == value || string(t.joined) == value
}

// json returns the storable JSON string, or "" if no piece came.
func (t *text) json() string {
	raw := t.raw()
	if utf8.ValidString(raw) && !strings.Contains(raw, `\u`) {
		return raw
	}
	return storable(raw)
}

func (t *text) String() string { return scalar(t.raw()) }
