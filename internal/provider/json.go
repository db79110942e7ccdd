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

// memberOf returns the JSON of an object's member, or "".
func memberOf(value, name string) string {
	if isObject(value) {
		for key, inner := range chat.Members(value) {
			if key == name {
				return inner
			}
		}
	}
	return ""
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

func isBlank(value string) bool { return value == "" || value == "null" || value == `""` }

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
