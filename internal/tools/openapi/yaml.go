package openapi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolchat/internal/chat"
)

// toJSON returns a JSON or YAML file as valid JSON of at most limit bytes.
func toJSON(content []byte, limit int) (string, error) {
	if len(content) > limit {
		return "", errTooLarge
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return "", err
	}
	if compact, err := jsontext.AppendFormat(nil, content, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err == nil {
		return string(compact), nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return "", fmt.Errorf("it is neither JSON nor YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return "", errors.New("it is empty")
	}
	w := jsonWriter{limit: limit}
	err = w.value(document.Content[0], 0)
	return string(w.out), err
}

// jsonWriter writes YAML as JSON. Going through Go's maps would lose the order
// of properties and the spelling of numbers and dates.
type jsonWriter struct {
	out   []byte
	limit int
}

// check stops aliases that multiply or that contain themselves.
func (w *jsonWriter) check(n *yaml.Node, depth int) error {
	const maxDepth = 1000
	if depth > maxDepth {
		return fmt.Errorf("line %d is nested more than %d deep, or an alias contains itself", n.Line, maxDepth)
	}
	if w.limit--; len(w.out) > w.limit { // A merge of nothing writes nothing, but takes time.
		return errTooLarge
	}
	return nil
}

func (w *jsonWriter) value(n *yaml.Node, depth int) error {
	if err := w.check(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return w.value(n.Alias, depth+1)
	case yaml.MappingNode:
		w.out = append(w.out, '{')
		if err := w.members(n, depth+1); err != nil {
			return err
		}
		w.out = append(w.out, '}')
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for _, item := range n.Content {
			w.separate()
			if err := w.value(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
	default:
		w.scalar(n)
	}
	return nil
}

// members writes what a mapping merges (<<) before its own members, since the last of a name wins.
func (w *jsonWriter) members(n *yaml.Node, depth int) error {
	if err := w.check(n, depth); err != nil {
		return err
	}
	if n.Kind == yaml.AliasNode {
		return w.members(n.Alias, depth+1)
	}
	for i := len(n.Content) - 1; i >= 0; i-- {
		if n.Kind == yaml.SequenceNode || i%2 == 1 && isMerge(n.Content[i-1]) {
			if err := w.members(n.Content[i], depth+1); err != nil {
				return err
			}
		}
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if key := n.Content[i]; !isMerge(key) {
			w.separate()
			w.out = append(chat.AppendQuoted(w.out, key.Value), ':')
			if err := w.value(n.Content[i+1], depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

func (w *jsonWriter) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *jsonWriter) scalar(n *yaml.Node) {
	switch n.Tag {
	case "!!int", "!!float", "!!bool", "!!null":
		if jsontext.Value(n.Value).IsValid() {
			w.out = append(w.out, n.Value...)
			return
		}
		// YAML's own spellings: True, ~, +1, 0x1F. A code such as 007 stays text.
		var value any
		if isCode := len(n.Value) > 1 && n.Value[0] == '0' && strings.Trim(n.Value, "0123456789") == ""; !isCode && n.Decode(&value) == nil {
			if encoded, err := json.Marshal(value); err == nil {
				w.out = append(w.out, encoded...)
				return
			}
		}
	}
	w.out = chat.AppendQuoted(w.out, n.Value)
}
