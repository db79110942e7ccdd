package provider

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// object is a small JSON object that keeps its order and its values' bytes.
type object []member

type member struct{ name, value string }

func parseObject(text string) object {
	var o object
	for name, value := range chat.Members(text) {
		o = append(o, member{name, value})
	}
	return o
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) string {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return ""
}

func (o *object) set(name, value string) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

func (o *object) setDefault(name, value string) {
	if o.index(name) < 0 {
		*o = append(*o, member{name, value})
	}
}

// json leaves out the members whose value is empty.
func (o object) json() string {
	var m members
	for _, each := range o {
		m.add(each.name, each.value)
	}
	return "{" + strings.TrimPrefix(string(m.json), ",") + "}"
}

func jsonArray(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

// quoteIfSet returns text as a JSON string, or "" for "".
func quoteIfSet(text string) string {
	if text == "" {
		return ""
	}
	return chat.Quote(text)
}

// scalar returns the text of a JSON string or number, and "" for anything else.
func scalar(value string) string {
	switch {
	case isString(value):
		return unescape(value[1 : len(value)-1])
	case value != "" && (value[0] == '-' || '0' <= value[0] && value[0] <= '9'):
		return value
	}
	return ""
}

func isString(value string) bool { return value != "" && value[0] == '"' }
func isObject(value string) bool { return value != "" && value[0] == '{' }
func isArray(value string) bool  { return value != "" && value[0] == '[' }

// unescape decodes the inside of a JSON string, with U+FFFD for what is not Unicode.
func unescape(inside string) string {
	if strings.IndexByte(inside, '\\') < 0 && utf8.ValidString(inside) {
		return inside
	}
	var quoted, decoded [128]byte
	text, _ := jsontext.AppendUnquote(decoded[:0], append(append(append(quoted[:0], '"'), inside...), '"')) // The error only reports the replacement.
	return string(text)
}

// storable returns well-formed JSON as a transcript can hold it: on one line, in
// valid Unicode, and with each name once.
func storable(value string) string {
	if !strings.ContainsAny(value, "\r\n") && jsontext.Value(value).IsValid() {
		return value
	}
	switch {
	case isString(value):
		return chat.Quote(scalar(value))
	case isArray(value):
		var elements []string
		for _, element := range gjson.Parse(value).ForEach {
			elements = append(elements, storable(element.Raw))
		}
		return jsonArray(elements)
	}
	var o object
	seen := map[string]bool{}
	for key, inner := range gjson.Parse(value).ForEach {
		if name := scalar(key.Raw); !seen[name] {
			o, seen[name] = append(o, member{name, storable(inner.Raw)}), true
		}
	}
	return o.json()
}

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
