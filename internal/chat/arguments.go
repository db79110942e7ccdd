package chat

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const noArguments = "{}"

// legalArguments returns text as one JSON object. It makes only repairs that
// have one possible meaning. Anything else gives "{}" and a fault for the model.
func legalArguments(text string, cutOff bool) (arguments, repair, fault string) {
	if isObject(text) {
		return text, "", ""
	}
	values, err := splitValues(text)
	unusable := func(reason string) (string, string, string) {
		return noArguments, "replaced with {} because they " + reason,
			fmt.Sprintf("The arguments %s: %s", reason, Excerpt(text))
	}
	empty := err == nil && (len(values) == 0 || len(values) == 1 && values[0] == "null")
	switch {
	case empty && cutOff, errors.Is(err, io.ErrUnexpectedEOF):
		return unusable("were cut off before their end")
	case empty:
		return noArguments, "read an empty value as {}", ""
	case errors.Is(err, jsontext.ErrDuplicateName):
		return unusable("gave the same field twice")
	case err != nil:
		return unusable("were invalid JSON")
	case TooDeep(text):
		return unusable("were nested too deeply")
	case len(values) > 1:
		if only, ok := onlyObject(values); ok {
			return only, "dropped empty or repeated objects", ""
		}
		return unusable("held several JSON values; make a separate call for each")
	}
	if inner, err := jsontext.AppendUnquote(nil, values[0]); err == nil && isObject(string(inner)) {
		return string(inner), "decoded a string that held the object", ""
	}
	return unusable("were not a JSON object")
}

func isObject(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '{' && value.IsValid() && !TooDeep(text)
}

func splitValues(text string) ([]string, error) {
	var values []string
	for dec := jsontext.NewDecoder(strings.NewReader(text)); ; {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil {
			return nil, err
		}
		values = append(values, string(value))
	}
}

// onlyObject finds the one object that values hold, apart from leading "{}"s
// and exact repeats. Gateways add both.
func onlyObject(values []string) (string, bool) {
	for len(values) > 1 && values[0] == noArguments {
		values = values[1:]
	}
	for _, value := range values[1:] {
		if value != values[0] {
			return "", false
		}
	}
	return values[0], values[0][0] == '{'
}
