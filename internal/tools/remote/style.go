package remote

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Style says how a list or an object is written as text. The zero Style joins
// with commas. The names are OpenAPI's.
type Style struct {
	Name string
	// Explode writes each item or member as a value of its own.
	Explode bool
}

// The styles that do more than choose a delimiter.
const (
	Label      = "label"
	Matrix     = "matrix"
	DeepObject = "deepObject"
	// AsJSON writes any value as JSON.
	AsJSON = "json"
	// Plain repeats the name for each item of a list, and writes an object as JSON.
	Plain = "plain"
)

var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}

// field is one name in a query or a form, with the parts of its value.
type field struct {
	name  string
	parts []string
	style Style
}

func (f field) encode() string {
	return escape(f.name) + "=" + f.style.join(f.parts, escape)
}

func (s Style) join(parts []string, encode func(string) string) string {
	return join(parts, s.delimiter(encode), encode)
}

func (s Style) delimiter(encode func(string) string) string {
	if delimiter, found := delimiters[s.Name]; found {
		return encode(delimiter)
	}
	return ","
}

// fields writes value for a query or a form, until add fails. A null is left out.
func (s Style) fields(name string, value gjson.Result, add func(field) error) error {
	nested := s.Name == DeepObject
	switch {
	case value.Type == gjson.Null:
		return nil
	case s.Name == AsJSON, s.Name == Plain && value.IsObject():
		return add(field{name, []string{value.Raw}, s})
	case value.Type != gjson.JSON || !nested && !s.Explode && s.Name != Plain:
		if parts := flatten(value); len(parts) > 0 {
			return add(field{name, parts, s})
		}
		return nil
	}
	if !nested {
		s = Style{Name: Plain}
	}
	for key, member := range value.ForEach {
		switch {
		case nested && value.IsArray():
			key.Str = name + "[" + strconv.Itoa(int(key.Num)) + "]"
		case nested:
			key.Str = name + "[" + key.Str + "]"
		case value.IsArray():
			key.Str = name
		}
		if err := s.fields(key.Str, member, add); err != nil {
			return err
		}
	}
	return nil
}

// text writes value for a path or a header, with encode applied to the data in it.
func (s Style) text(name string, value gjson.Result, encode func(string) string) string {
	if s.Name == AsJSON || s.Name == Plain && value.IsObject() {
		return encode(value.Raw)
	}
	prefix, between := "", s.delimiter(encode)
	switch s.Name {
	case Label:
		prefix = "."
	case Matrix:
		prefix = ";" + encode(name) + "="
	}
	parts := flatten(value)
	if s.Explode && value.IsObject() && s.Name == Matrix {
		prefix = ";"
	}
	if s.Explode && prefix != "" {
		between = prefix
	}
	if !s.Explode || !value.IsObject() {
		return prefix + join(parts, between, encode)
	}
	var members []string
	for i := 0; i < len(parts); i += 2 {
		members = append(members, join(parts[i:i+2], "=", encode))
	}
	return prefix + strings.Join(members, between)
}

// flatten returns a list's items, an object's names and values in turn, or the value itself.
func flatten(value gjson.Result) []string {
	if value.Type != gjson.JSON {
		return []string{scalar(value)}
	}
	var parts []string
	for key, member := range value.ForEach {
		if member.Type == gjson.Null {
			continue
		}
		if value.IsObject() {
			parts = append(parts, key.Str)
		}
		parts = append(parts, scalar(member))
	}
	return parts
}

func scalar(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	// JSON Schema counts 5.0 and 1e3 as integers, and servers that parse text do not.
	if value.Type == gjson.Number && math.Abs(value.Num) < 1e21 && strings.ContainsAny(value.Raw, ".eE") {
		if number, ok := new(big.Rat).SetString(value.Raw); ok && number.IsInt() {
			return number.Num().String()
		}
	}
	return value.Raw
}

func join(parts []string, between string, encode func(string) string) string {
	encoded := make([]string, len(parts))
	for i, part := range parts {
		encoded[i] = encode(part)
	}
	return strings.Join(encoded, between)
}

func verbatim(text string) string { return text }
