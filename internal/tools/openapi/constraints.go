package openapi

import (
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/schema"
)

var (
	counts  = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
	isCount = regexp.MustCompile(`^(0|[1-9][0-9]{0,8})$`)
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
	if step := s.first("multipleOf").value(); step.Type == gjson.Number && step.Num > 0 {
		w.put(o, "multipleOf", step.Raw)
	}
	for _, keyword := range counts {
		if count := s.first(keyword).text(); count != "" && isCount.MatchString(count) {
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

// bound also reads the older form, in which exclusive is a flag on inclusive.
func (w *writer) bound(o *object, s shape, inclusive, exclusive string) {
	limit, strict := s.first(inclusive).value(), s.first(exclusive).value()
	if strict.Type == gjson.True {
		limit, strict = gjson.Result{}, limit
	}
	if limit.Type == gjson.Number {
		w.put(o, inclusive, limit.Raw)
	}
	if strict.Type == gjson.Number {
		w.put(o, exclusive, strict.Raw)
	}
}

func (w *writer) enum(o *object, s shape, types []string) {
	var values []string
	if constant := s.first("const"); constant != nil {
		values = []string{asType(constant.json, types)}
	} else {
		for _, value := range s.first("enum").value().Array() {
			if slices.Contains(types, "array") && !value.IsArray() {
				return // It was meant for the items.
			}
			values = append(values, asType(value, types))
		}
	}
	if len(values) == 0 {
		return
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
