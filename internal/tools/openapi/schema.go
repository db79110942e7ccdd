package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"toolchat/internal/chat"
)

const (
	// maxSchemaBytes keeps one tool from filling a model's context.
	maxSchemaBytes = 32 << 10
	// fullDepth keeps a schema within chat.MaxDepth.
	fullDepth = 20
)

var errNoRoom = errors.New("the schema is too large")

// detail says how much of a schema is written. What is left out is not checked,
// so less detail never refuses a valid call.
type detail struct {
	// depth is the last level whose properties are listed; a tool's arguments are level 1.
	depth          int
	describedDepth int
	// terse leaves only types.
	terse bool
}

// details are tried in turn until an argument fits.
var details = []detail{
	{depth: fullDepth, describedDepth: fullDepth}, {depth: fullDepth, describedDepth: 2}, {depth: fullDepth, describedDepth: 1},
	{depth: 6, describedDepth: 1}, {depth: 4, describedDepth: 1}, {depth: 3, describedDepth: 1}, {depth: 2, describedDepth: 1},
	{depth: 1, describedDepth: 1}, {depth: 1}, {depth: 1, terse: true},
}

// writer turns a document's schemas into one self-contained JSON Schema. It
// writes each $ref out in place, which all providers understand, and keeps
// $defs for schemas that contain themselves.
type writer struct {
	detail
	patterns map[string]bool
	// room bounds the work as well as the size.
	room int
	err  error

	open        map[string]bool
	names       map[string]string
	definitions object
}

func newWriter(patterns map[string]bool) *writer {
	return &writer{patterns: patterns, open: map[string]bool{}, names: map[string]string{}}
}

// argument writes a tool's argument in the most detail that fits in about share bytes.
func (w *writer) argument(i input, share int) (written string) {
	names, definitions := w.names, w.definitions
	for _, w.detail = range details {
		w.names, w.definitions, w.room, w.err = maps.Clone(names), slices.Clip(definitions), share, nil
		if w.terse {
			w.room = maxSchemaBytes
		}
		if written = w.value(i, 1); !errors.Is(w.err, errNoRoom) {
			break
		}
	}
	return written
}

func (w *writer) spend(bytes int) {
	if w.room -= bytes; w.room < 0 {
		w.err = cmp.Or(w.err, errNoRoom)
	}
}

func (w *writer) put(o *object, keyword, value string) {
	w.spend(len(keyword) + len(value) + len(`"":,`))
	o.set(keyword, value)
}

func (w *writer) shapeOf(schemas []*node, applied shape) shape {
	if w.err != nil {
		return nil
	}
	s, err := shapeOf(schemas, applied)
	w.err = err
	w.spend(1 + len(s))
	return s
}

// value writes the schema of an argument, a property or an item.
func (w *writer) value(i input, level int) string {
	s := w.shapeOf(i.schemas, nil)
	var o object
	if ref := s.first("$ref").text(); w.depth < fullDepth || ref == "" && s.first("items") != nil {
		o = w.schema(s, nil, level) // The depth ends a cycle, or the list's items do.
	} else {
		o = w.schemaOrRef(s, path.Base(cmp.Or(ref, i.name)), level)
	}
	w.describe(&o, cmp.Or(i.description, prose(s.first("description"))), level)
	return o.String()
}

func (w *writer) describe(o *object, description string, level int) {
	if description != "" && level <= w.describedDepth {
		w.put(o, "description", chat.Quote(chat.Clip(description, maxDescriptionBytes)))
	}
}

func (w *writer) schemaOrRef(s shape, name string, level int) object {
	key := s.identity()
	if w.open[key] && w.names[key] == "" {
		w.names[key] = chat.LegalName(name) + "_" + strconv.Itoa(len(w.names)+1)
	}
	if w.names[key] == "" {
		w.open[key] = true
		o := w.schema(s, nil, level)
		delete(w.open, key)
		if w.names[key] == "" {
			return o
		}
		w.definitions.set(w.names[key], o.String())
	}
	var o object
	w.put(&o, "$ref", chat.Quote("#/$defs/"+w.names[key]))
	return o
}

// identity is the same for shapes that differ only in how they point at their schemas.
func (s shape) identity() string {
	key := strconv.AppendBool(nil, s.isNullable())
	for _, n := range s {
		if slices.ContainsFunc(n.keys, func(keyword string) bool { return !slices.Contains(pointingKeywords, keyword) }) {
			key = fmt.Appendf(key, "%p", n)
		}
	}
	return string(key)
}

var pointingKeywords = []string{"$ref", "allOf", "description", "title", "nullable"}

// schema writes s, for a value to which the applied schemas apply too.
func (w *writer) schema(s, applied shape, level int) object {
	var o object
	types := s.types()
	if len(types) == 1 {
		w.put(&o, "type", chat.Quote(types[0]))
	} else if len(types) > 1 {
		w.put(&o, "type", `["`+strings.Join(types, `","`)+`"]`)
	}
	if !w.terse {
		w.constraints(&o, s, types)
	}
	if s.first("items") != nil || slices.Contains(types, "array") {
		w.items(&o, s, level)
	}
	if level < w.depth {
		w.members(&o, s, level)
	}
	if !w.terse && level <= w.depth {
		w.logic(&o, s, applied, level)
	}
	return o
}

// items counts a list's items as its own level, up to a point.
func (w *writer) items(o *object, s shape, level int) {
	schemas, leading := s.each("items"), s.first("prefixItems")
	if w.terse || level > w.depth {
		o.set("items", "{}") // OpenAI refuses a list without items.
		return
	}
	if leading.get("0") != nil {
		var written []string
		for _, item := range leading.all() {
			written = append(written, w.value(input{name: "item", schemas: []*node{item}}, level+1))
		}
		o.set("prefixItems", list(written))
	}
	if s.first("items").text() == "false" {
		o.set("items", "false")
		return
	}
	if item := w.shapeOf(schemas, nil); item.first("items") != nil || len(item.alternatives()) > 0 {
		level++
	}
	o.set("items", w.value(input{name: "item", schemas: schemas}, level))
}

func (w *writer) members(o *object, s shape, level int) {
	if w.err != nil {
		return
	}
	fields, err := s.fields()
	if w.err = err; len(fields) > 0 {
		w.properties(o, fields, func(f input) string {
			w.spend(len(f.name) + len(`"":{},`))
			return w.value(f, level+1)
		})
	}
	switch others, complete := s.first("additionalProperties"), w.patternProperties(o, s, level); {
	case !complete: // The properties of a pattern that was left out would count as others.
	case others.text() == "false" && len(s.alternatives()) == 0:
		w.put(o, "additionalProperties", "false")
	case others.value().IsObject():
		o.set("additionalProperties", w.value(input{name: "value", schemas: []*node{others}}, level+1))
	}
}

func (w *writer) patternProperties(o *object, s shape, level int) (complete bool) {
	complete = len(s.each("patternProperties")) <= 1
	var written object
	for pattern, value := range s.first("patternProperties").all() {
		if !w.isUsablePattern(chat.Quote(pattern)) {
			complete = false
			continue
		}
		w.spend(len(pattern))
		written.set(pattern, w.value(input{name: "value", schemas: []*node{value}}, level+1))
	}
	o.setIfAny("patternProperties", written)
	return complete
}

func (w *writer) properties(o *object, fields []input, write func(input) string) {
	var properties object
	var required []string
	for _, f := range fields {
		if w.err != nil {
			return
		}
		properties.set(f.name, write(f))
		if f.required && !f.inOptionalBody {
			required = append(required, chat.Quote(f.name))
		}
	}
	o.set("properties", properties.String())
	if len(required) > 0 {
		o.set("required", list(required))
	}
}

// object is a JSON object's members, encoded and in order.
type object []string

func (o *object) set(name, value string) { *o = append(*o, chat.Quote(name)+":"+value) }

func (o *object) setIfAny(name string, value object) {
	if len(value) > 0 {
		o.set(name, value.String())
	}
}

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }
