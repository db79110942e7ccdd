package openapi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/schema"
)

var (
	counts  = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
	isCount = regexp.MustCompile(`^(0|[1-9][0-9]{0,8})(\.0+)?$`)
)

// constraints writes the keywords that hold no schemas. One whose value makes
// no sense is left out, so that it does not cost the whole operation.
func (w *writer) constraints(o *object, s shape, types []string) {
	w.enum(o, s, types)
	if format := s.first("format").value(); format.Type == gjson.String {
		w.put(o, "format", format.Raw)
	}
	if pattern := s.first("pattern").value(); pattern.Type == gjson.String && w.isUsablePattern(pattern.Raw) {
		w.put(o, "pattern", pattern.Raw)
	}
	w.bound(o, s, "minimum", "exclusiveMinimum")
	w.bound(o, s, "maximum", "exclusiveMaximum")
	if step := s.first("multipleOf").number(); step.Num > 0 {
		w.put(o, "multipleOf", step.Raw)
	}
	for _, keyword := range counts {
		if count := strictest(keyword, s.each(keyword)); count != "" && isCount.MatchString(count) {
			w.put(o, keyword, count)
		}
	}
	if s.first("uniqueItems").isTrue() {
		w.put(o, "uniqueItems", "true")
	}
	if usual := s.first("default").value(); usual.Type != gjson.Null && jsontext.Value(usual.Raw).IsValid() {
		w.put(o, "default", asType(usual, types))
	}
}

// bound writes the strictest limit on one side. In the older form, exclusive is a flag on inclusive.
func (w *writer) bound(o *object, s shape, inclusive, exclusive string) {
	limits := map[string][]*node{}
	for _, n := range s {
		if n.get(exclusive).isTrue() {
			limits[exclusive] = append(limits[exclusive], n.get(inclusive))
		} else {
			limits[exclusive] = append(limits[exclusive], n.get(exclusive))
			limits[inclusive] = append(limits[inclusive], n.get(inclusive))
		}
	}
	for _, keyword := range []string{inclusive, exclusive} {
		if limit := strictest(keyword, limits[keyword]); limit != "" {
			w.put(o, keyword, limit)
		}
	}
}

// strictest returns the largest minimum or the smallest maximum, or "".
func strictest(keyword string, limits []*node) string {
	var best gjson.Result
	for _, n := range limits {
		if limit := n.number(); limit.Exists() &&
			(!best.Exists() || limit.Num > best.Num == strings.Contains(strings.ToLower(keyword), "min")) {
			best = limit
		}
	}
	return best.Raw
}

// enum writes the shortest list, since a schema that extends another narrows it.
func (w *writer) enum(o *object, s shape, types []string) {
	var shortest []gjson.Result
	for _, enum := range s.each("enum") {
		if values := enum.json.Array(); len(shortest) == 0 || len(values) < len(shortest) {
			shortest = values
		}
	}
	if constant := s.first("const"); constant != nil {
		shortest = []gjson.Result{constant.json}
	}
	// On a list, simple values were meant for its items.
	if len(shortest) == 0 || slices.Equal(types[:min(len(types), 1)], []string{"array"}) && !shortest[0].IsArray() {
		return
	}
	var values []string
	for _, value := range shortest {
		values = append(values, asType(value, types))
	}
	if s.isNullable() {
		values = append(values, "null")
	}
	w.put(o, "enum", list(unique(values)))
}

// asType mends quotes that an author forgot or added, as in {type: string, enum: [1, 2]}.
func asType(value gjson.Result, types []string) string {
	if len(types) == 0 || len(types) > 2 || len(types) == 2 && types[1] != "null" {
		return value.Raw
	}
	switch types[0] {
	case "string":
		if value.Type == gjson.Number || value.IsBool() {
			return chat.Quote(value.Raw)
		}
	case "integer", "number", "boolean":
		if unquoted := gjson.Parse(value.Str); (unquoted.Type == gjson.Number || unquoted.IsBool()) && gjson.Valid(value.Str) {
			return unquoted.Raw
		}
	}
	return value.Raw
}

// isUsablePattern reports whether the validator knows the pattern's dialect.
func (w *writer) isUsablePattern(quoted string) bool {
	usable, known := w.patterns[quoted]
	if !known {
		_, err := schema.Compile(jsontext.Value(`{"pattern":` + quoted + `}`))
		usable = err == nil
		w.patterns[quoted] = usable
	}
	return usable
}
