package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"
)

// maxJSONBrackets keeps the parser, which recurses, within the stack.
const maxJSONBrackets = 200_000

// jsonFault takes the line and the reason from the parser's message, and
// leaves the text that it quotes, which may be a secret.
var jsonFault = regexp.MustCompile(`line (\d+), column \d+: (invalid literal|.*)`)

// parseJSON reads JSON, with the comments and trailing commas that editors allow.
func parseJSON(text string) (*yaml.Node, error) {
	if strings.Count(text, "[")+strings.Count(text, "{") > maxJSONBrackets {
		return nil, fmt.Errorf("the file has more than %d lists and objects", maxJSONBrackets)
	}
	// The parser wants a line end after a last comment.
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		if parts := jsonFault.FindStringSubmatch(err.Error()); parts != nil {
			line, _ := strconv.Atoi(parts[1])
			return nil, &lineError{line, errors.New("this is not JSON: " + parts[2])}
		}
		return nil, errors.New("the file is not JSON")
	}
	return (&jsonTree{text: text, line: 1}).node(value), nil
}

// jsonTree turns JSON values into YAML nodes, counting lines as it goes.
type jsonTree struct {
	text         string
	offset, line int
}

func (t *jsonTree) node(value hujson.Value) *yaml.Node {
	t.line += strings.Count(t.text[t.offset:value.StartOffset], "\n")
	t.offset = value.StartOffset
	node := &yaml.Node{Line: t.line}
	switch value := value.Value.(type) {
	case *hujson.Object:
		node.Kind = yaml.MappingNode
		for _, member := range value.Members {
			node.Content = append(node.Content, t.node(member.Name), t.node(member.Value))
		}
	case *hujson.Array:
		node.Kind = yaml.SequenceNode
		for _, element := range value.Elements {
			node.Content = append(node.Content, t.node(element))
		}
	case hujson.Literal:
		node.Kind, node.Value = yaml.ScalarNode, value.String()
		if value.Kind() == '"' {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node
}
