package openapi

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/schema"
)

// logic writes the keywords that apply further schemas to the same value.
func (w *writer) logic(o *object, s, applied shape, level int) {
	rules := w.alternatives(s, applied, level)
	if w.depth == fullDepth {
		rules = append(rules, w.conditions(s)...)
	}
	if len(rules) == 1 {
		*o = append(*o, rules[0]...)
	} else if len(rules) > 1 {
		written := make([]string, len(rules))
		for i, rule := range rules {
			written[i] = rule.String()
		}
		o.set("allOf", list(written))
	}
}

// alternatives returns a rule for each oneOf and anyOf. In real documents the
// alternatives of a oneOf overlap, and a value that fits two of them is fine with
// the service. So it stays a oneOf only if they cannot overlap by accident.
func (w *writer) alternatives(s, applied shape, level int) (rules []object) {
	const maxNesting = 64
	if applied = slices.Concat(applied, s); len(applied) > maxNesting {
		return nil
	}
	for _, alternatives := range s.alternatives() {
		var shapes []shape
		var branches []string
		for _, alternative := range alternatives.all() {
			branchShape := w.shapeOf([]*node{alternative}, applied)
			branch := w.schema(branchShape, applied, level)
			if len(branch) == 0 { // It allows anything.
				branches = nil
				break
			}
			w.describe(&branch, strings.TrimSpace(s.discriminate(alternative)+prose(branchShape.first("description"))), level+1)
			shapes, branches = append(shapes, branchShape), append(branches, branch.String())
		}
		if len(branches) == 0 {
			continue
		}
		keyword := "anyOf"
		if s.isNullable() {
			branches = append(branches, `{"type":"null"}`)
		} else if slices.Contains(s.each("oneOf"), alternatives) && s.first("discriminator") == nil && level < w.depth && areDistinct(shapes) {
			keyword = "oneOf"
		}
		var rule object
		rule.set(keyword, list(unique(branches)))
		rules = append(rules, rule)
	}
	return rules
}

// areDistinct reports whether each alternative requires a property that no other mentions.
func areDistinct(alternatives []shape) bool {
	mentions := map[string]int{}
	fields := make([][]input, len(alternatives))
	for i, alternative := range alternatives {
		if alternative.isNullable() {
			return false
		}
		fields[i], _ = alternative.fields() // A broken schema was reported when it was written.
		for _, f := range fields[i] {
			mentions[f.name]++
		}
	}
	return len(fields) > 1 && !slices.ContainsFunc(fields, func(own []input) bool {
		return !slices.ContainsFunc(own, func(f input) bool { return f.required && mentions[f.name] == 1 })
	})
}

// conditionKeywords are grouped by which are read together. The first of a group leads it.
var conditionKeywords = [][]string{
	{"not"}, {"if", "then", "else"}, {"dependentRequired"}, {"dependentSchemas"}, {"propertyNames"}, {"contains", "minContains", "maxContains"},
}

func (s shape) hasConditions() bool {
	return slices.ContainsFunc(conditionKeywords, func(group []string) bool { return s.first(group[0]) != nil })
}

// conditions returns a rule for each condition that can be written exactly.
// Under not or if, a schema that was mended to accept more would refuse more.
func (w *writer) conditions(s shape) (rules []object) {
	for _, n := range s {
		for _, group := range conditionKeywords {
			if rule := w.condition(n, group); rule != nil {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func (w *writer) condition(n *node, group []string) (rule object) {
	const maxDepth = 12
	if n.get(group[0]) == nil {
		return nil
	}
	for _, keyword := range group {
		if value := n.get(keyword); value != nil {
			written, ok := w.literal(value, maxDepth)
			if !ok {
				return nil
			}
			rule.set(keyword, written)
		}
	}
	if _, err := schema.Compile(jsontext.Value(rule.String())); err != nil {
		return nil
	}
	return rule
}

// literal copies n with its $refs written out. It fails on what lies deeper than
// depth, and on the keywords that mean more in OpenAPI than in JSON Schema.
func (w *writer) literal(n *node, depth int) (_ string, ok bool) {
	if !n.parse() {
		w.spend(len(n.json.Raw))
		return n.json.Raw, true
	}
	w.spend(len("{}"))
	target, err := n.target()
	if err != nil || w.err != nil || depth == 0 || (shape{n}).isNullable() || n.get("readOnly").isTrue() {
		return "", false
	}
	if target != nil && len(n.keys) == 1 {
		return w.literal(target, depth-1)
	}
	var members object
	var items []string
	for key, child := range n.all() {
		written, ok := w.literal(child, depth-1)
		if !ok || strings.HasPrefix(key, "$") && key != "$comment" {
			return "", false
		}
		w.spend(len(key))
		members.set(key, written)
		items = append(items, written)
	}
	if n.json.IsArray() {
		return list(items), true
	}
	return members.String(), true
}
