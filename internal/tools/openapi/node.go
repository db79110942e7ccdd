package openapi

import (
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// node is a value in a document, parsed when it is first looked into. Each value
// has one node, so a pointer identifies it. A nil node is an absent value.
type node struct {
	json gjson.Result
	file *file

	keys     []string
	children map[string]*node
}

func (n *node) value() gjson.Result {
	if n == nil {
		return gjson.Result{}
	}
	return n.json
}

// text returns a string, or another simple value as it was written.
func (n *node) text() string {
	switch value := n.value(); value.Type {
	case gjson.String:
		return value.Str
	case gjson.Number, gjson.True, gjson.False:
		return value.Raw
	default:
		return ""
	}
}

// word returns a name or a keyword, without the spaces that may have slipped in.
func (n *node) word() string { return strings.TrimSpace(n.text()) }

// number returns a number, also one in quotes, or a Result that does not exist.
func (n *node) number() gjson.Result {
	if number := gjson.Parse(n.word()); number.Type == gjson.Number && gjson.Valid(n.word()) {
		return number
	}
	return gjson.Result{}
}

func (n *node) isTrue() bool { return n.text() == "true" }

// get returns an object's member, or a list's item by its number.
func (n *node) get(key string) *node {
	if !n.parse() {
		return nil
	}
	return n.children[key]
}

// all yields an object's members or a list's items, in the document's order.
func (n *node) all() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if !n.parse() {
			return
		}
		for _, key := range n.keys {
			if !yield(key, n.children[key]) {
				return
			}
		}
	}
}

// parse reports whether n can have children, and finds them.
func (n *node) parse() bool {
	if n.value().Type != gjson.JSON {
		return false
	}
	if n.children == nil {
		n.children = map[string]*node{}
		for key, value := range n.json.ForEach {
			if key.Type != gjson.String {
				key.Str = strconv.Itoa(len(n.keys))
			}
			if n.children[key.Str] == nil {
				n.keys = append(n.keys, key.Str)
			}
			n.children[key.Str] = &node{json: value, file: n.file}
		}
	}
	return true
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target returns what n's $ref points at, or nil if it has none.
func (n *node) target() (*node, error) {
	ref := n.get("$ref").word()
	if ref == "" {
		return nil, nil
	}
	address, pointer, _ := strings.Cut(ref, "#")
	found := n.file.root
	if address != "" {
		var err error
		if found, err = n.file.sibling(address); err != nil {
			return nil, fmt.Errorf("$ref %q: %w", chat.Excerpt(ref), err)
		}
	}
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	if pointer != "" {
		for key := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
			found = found.get(pointerEscapes.Replace(key))
		}
	}
	if found == nil {
		return nil, fmt.Errorf("$ref %q points at nothing", chat.Excerpt(ref))
	}
	return found, nil
}

// resolve follows $refs to their end.
func (n *node) resolve() (*node, error) {
	const maxHops = 100
	for range maxHops {
		target, err := n.target()
		if target == nil {
			return n, err
		}
		n = target
	}
	return nil, fmt.Errorf("$ref %q leads back to itself", chat.Excerpt(n.get("$ref").text()))
}
