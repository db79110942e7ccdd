package schema

import (
	stdjson "encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// The validator works on exact fractions, so 1e999999 would cost it a megabyte.
const maxDigits = 1000

// decode turns valid JSON into the validator's form, with every digit kept.
func decode(text string) (any, error) {
	if chat.TooDeep(text) {
		return nil, fmt.Errorf("the value is nested more than %d deep", chat.MaxDepth)
	}
	return decodeValue(gjson.Parse(text))
}

func decodeValue(value gjson.Result) (_ any, err error) {
	switch {
	case value.IsObject():
		object := map[string]any{}
		for key, member := range value.ForEach {
			if object[key.Str], err = decodeValue(member); err != nil {
				return nil, err
			}
		}
		return object, nil
	case value.IsArray():
		array := []any{}
		for _, item := range value.ForEach {
			decoded, err := decodeValue(item)
			if err != nil {
				return nil, err
			}
			array = append(array, decoded)
		}
		return array, nil
	case value.Type == gjson.Number:
		return decodeNumber(value.Raw)
	default:
		return value.Value(), nil
	}
}

func decodeNumber(number string) (stdjson.Number, error) {
	exponent := 0
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(number[at+1:]) // Saturates when out of range.
	}
	if len(number) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return "", fmt.Errorf("the number %s has more than %d digits", chat.Excerpt(number), maxDigits)
	}
	return stdjson.Number(number), nil
}

var exactNumbers = json.WithMarshalers(json.MarshalFunc(func(number stdjson.Number) ([]byte, error) {
	return []byte(number), nil
}))

func encode(value any) (jsontext.Value, error) {
	return json.Marshal(value, exactNumbers, json.Deterministic(true))
}
