package config

import (
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A few aliases can stand for more values than memory holds.
const (
	maxTreeBytes = 64 << 20
	bytesPerNode = 32
	maxDepth     = 100
)

// members yields a mapping's keys and values. Any other node, and nil, has none.
func members(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// member returns a mapping's entry, or nils.
func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range members(mapping) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// simplify resolves aliases and merges in place, and refuses what YAML allows
// but nobody means.
func simplify(root *yaml.Node) error {
	_, err := extents{}.simplify(root, 0)
	return err
}

// extent is the size of a value with its aliases written out.
type extent struct{ bytes, levels int }

func (e extent) exceeds(depth int) bool { return e.bytes > maxTreeBytes || depth+e.levels > maxDepth }

// extents has the anchors that are done, so that an alias costs no second visit.
type extents map[*yaml.Node]extent

func (done extents) simplify(node *yaml.Node, depth int) (extent, error) {
	size, isDone := done[node]
	if isDone {
		return size, nil
	}
	size.bytes = bytesPerNode + len(node.Value)
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
		if size.exceeds(depth) {
			break
		}
		inner, err := done.simplify(node.Content[i], depth+1)
		if err != nil {
			return extent{}, err
		}
		size = extent{bytes: size.bytes + inner.bytes, levels: max(size.levels, inner.levels+1)}
	}
	if size.exceeds(depth) {
		return extent{}, faultAt(node, "with its aliases written out, the file is over %d MiB or %d levels deep", maxTreeBytes>>20, maxDepth)
	}
	if node.Anchor != "" {
		done[node] = size
	}
	return size, simplifyOne(node)
}

func simplifyOne(node *yaml.Node) error {
	switch unquoted := node.Kind == yaml.ScalarNode && node.Style == 0; {
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.ShortTag(), "!!"):
		return faultAt(node, "YAML tags are not supported; put quotes around a value that starts with !")
	case unquoted && mistyped.MatchString(node.Value):
		return faultAt(node, "this line %s", typographyIn(node.Value))
	case unquoted && jsonComment.MatchString(node.Value):
		return faultAt(node, "a comment in YAML starts with #; if this is a value, put quotes around it")
	case node.Kind == yaml.MappingNode:
		return mergeKeys(node)
	}
	return nil
}

// mistyped matches unquoted text in which typography stands where syntax was
// meant. Inside a sentence it is only text.
var mistyped = regexp.MustCompile(`(?s)^-?[` + oddSpaces + `]|[` + oddSpaces + `]$|^[\w-]+:[` + oddSpaces + `]|^[` + curlyQuotes + `].*[` + curlyQuotes + `]$`)

// jsonComment matches a comment in pasted JSON, which YAML would take for a value.
var jsonComment = regexp.MustCompile(`^/[/*].*\s`)

// mergeKeys checks a mapping's keys, and adds those that "<<" brings and it lacks.
func mergeKeys(mapping *yaml.Node) error {
	var content, merged []*yaml.Node
	seen := make(map[string]*yaml.Node, len(mapping.Content)/2)
	for key, value := range members(mapping) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode || key.Value == "":
			return faultAt(key, "a key must be a name; put quotes around a value that starts with {")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case first != nil:
			return faultAt(key, "%s is already set on line %d; keep one of the two", quoteKey(key.Value), first.Line)
		default:
			seen[key.Value], content = key, append(content, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return faultAt(source, "<< merges mappings only; write <<: *name")
		}
		for key, value := range members(source) {
			if seen[key.Value] == nil {
				seen[key.Value], content = key, append(content, key, value)
			}
		}
	}
	mapping.Content = content
	return nil
}
