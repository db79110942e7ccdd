package provider

import (
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// maxBlockMembers keeps the merging of fragments linear. Real blocks have a handful.
const maxBlockMembers = 32

// blocks is a list of typed objects: reasoning details, thinking blocks or parts
// of content. A stream sends a block that holds text in fragments, which must be
// joined again, since its signature covers the whole.
type blocks []*block

type block struct {
	// raw is the first fragment, which is the whole block unless merged is set.
	raw     string
	merged  bool
	members object
	// field names the member that holds the text, or is "" in a block with none.
	field string
	text  text
	// nested is set if that member is a list of text parts, as Mistral's is.
	nested bool
}

// textFields gives the member that holds the text of each type of block.
var textFields = map[string]string{
	`"reasoning.text"`: "text", `"reasoning.summary"`: "summary", `"thinking"`: "thinking", `"text"`: "text",
}

// add takes in an object and returns its text as a JSON string, or "". With
// fragment set, the object may continue the last block.
func (list *blocks) add(raw string, fragment bool) string {
	next := &block{raw: raw, members: parseObject(raw)}
	if len(next.members) <= maxBlockMembers {
		next.field = textFields[next.members.get("type")]
	}
	piece := next.members.get(next.field)
	if next.nested = isArray(piece); next.nested {
		piece = chat.Quote(chat.Draft{Content: piece}.Text())
	}
	if last := len(*list) - 1; fragment && last >= 0 && (*list)[last].continuesIn(next, piece) {
		if (*list)[last].isRepeatedIn(next, piece) {
			piece = ""
		}
		(*list)[last].absorb(next)
	} else {
		*list = append(*list, next)
	}
	if !isString(piece) {
		return ""
	}
	(*list)[len(*list)-1].text.add(piece)
	return piece
}

// addAll takes in an array's objects and returns their text.
func (list *blocks) addAll(array string, fragments bool) (added string) {
	if !isArray(array) {
		return ""
	}
	var all text
	for _, element := range gjson.Parse(array).ForEach {
		if element.IsObject() {
			if piece := list.add(element.Raw, fragments); piece != "" {
				all.add(piece)
			}
		}
	}
	return all.String()
}

func (b *block) continuesIn(next *block, piece string) bool {
	if b.field == "" || b.field != next.field || len(b.members) > maxBlockMembers {
		return false
	}
	for _, name := range []string{"type", "index", "id"} {
		if mine, theirs := b.members.get(name), next.members.get(name); !isBlank(mine) && !isBlank(theirs) && mine != theirs {
			return false
		}
	}
	// A signature ends a block, so more text or another signature starts the next.
	signature, another := b.members.get("signature"), next.members.get("signature")
	return isBlank(signature) || signature == another || isBlank(piece) && isBlank(another)
}

// isRepeatedIn reports whether next brings the signature with the whole text again, as LiteLLM sends it.
func (b *block) isRepeatedIn(next *block, piece string) bool {
	return isBlank(b.members.get("signature")) && !isBlank(next.members.get("signature")) && scalar(piece) == b.text.String()
}

func (b *block) absorb(next *block) {
	b.merged, b.nested = true, b.nested || next.nested
	for _, m := range next.members {
		if isBlank(b.members.get(m.name)) {
			b.members.set(m.name, m.value)
		}
	}
}

// json returns the storable array, or "" if it is empty.
func (list blocks) json() string {
	if len(list) == 0 {
		return ""
	}
	elements := make([]string, len(list))
	for i, b := range list {
		elements[i] = b.raw
		if !b.merged {
			continue
		}
		if joined := b.text.json(); joined != "" && b.nested {
			b.members.set(b.field, `[{"type":"text","text":`+joined+`}]`)
		} else if joined != "" {
			b.members.set(b.field, joined)
		}
		elements[i] = b.members.json()
	}
	return storable(jsonArray(elements))
}
