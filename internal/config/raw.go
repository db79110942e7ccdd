package config

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"toolchat/internal/setting"
)

// appendJSON writes a free-form value, such as a schema, as JSON. Keys keep
// their order, which models heed, and numbers keep all their digits.
func (e expander) appendJSON(out []byte, node *yaml.Node) (_ []byte, err error) {
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for key, value := range members(node) {
			if key != node.Content[0] {
				out = append(out, ',')
			}
			if out, err = jsontext.AppendQuote(out, key.Value); err == nil {
				out, err = e.appendJSON(append(out, ':'), value)
			}
			if err != nil {
				return nil, setting.In(err, key.Value)
			}
		}
		return append(out, '}'), nil
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range node.Content {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = e.appendJSON(out, item); err != nil {
				return nil, setting.In(err, strconv.Itoa(i))
			}
		}
		return append(out, ']'), nil
	}
	return e.appendScalar(out, node)
}

func (e expander) appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	if number := jsontext.Value(node.Value); node.Style == 0 && number.Kind() == '0' && number.IsValid() {
		return append(out, number...), nil
	}
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		if len(node.Value) > 1 && node.Value[0] == '0' && node.Value[1] >= '0' && node.Value[1] <= '9' {
			return nil, errors.New("a number that starts with 0 has two readings; drop the 0, or put quotes around it")
		}
		var value any
		err := node.Decode(&value)
		encoded, unwritable := json.Marshal(value)
		if err != nil || unwritable != nil {
			return nil, errors.New("JSON has no such value; write a plain number, or put quotes around it")
		}
		return append(out, encoded...), nil
	}
	text, err := e.expand(node.Value)
	if err != nil {
		return nil, err
	}
	return jsontext.AppendQuote(out, text)
}
