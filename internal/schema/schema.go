// Package schema checks JSON from a model against a JSON Schema, mends what
// has only one possible meaning, and words the rest so that a model can fix it.
package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	source   jsontext.Value
	compiled *jsonschema.Schema
}

const location = "toolchat:///schema"

// Compile checks and compiles a schema, of draft 2020-12 unless it names
// another. It never loads a $ref from a file or the network.
func Compile(source jsontext.Value) (*Schema, error) {
	source, err := jsontext.AppendFormat(nil, source)
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	document, err := decode(string(source))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("not a valid JSON Schema: %s", describe(faultsOf(invalid.Err)))
	}
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %s", strings.ReplaceAll(err.Error(), location, ""))
	}
	if (branchCounts{}).count(compiled) > maxBranches {
		return nil, fmt.Errorf("the schema applies more than %d subschemas to one value", maxBranches)
	}
	return &Schema{source: source, compiled: compiled}, nil
}

// CompileParameters compiles the schema of a tool's arguments, which must
// describe an object. An empty source stands for a tool that takes none.
func CompileParameters(source jsontext.Value) (*Schema, error) {
	if len(source) == 0 || source.Kind() == 'n' {
		source = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	s, err := Compile(source)
	if err != nil {
		return nil, err
	}
	if types := s.compiled.Types; source.Kind() != '{' || types != nil && !slices.Contains(types.ToStrings(), "object") {
		return nil, errors.New(`the schema must describe an object: {"type": "object", "properties": {…}}`)
	}
	return s, nil
}

// JSON returns the schema's source on one line. Do not change it.
func (s *Schema) JSON() jsontext.Value { return s.source }

// Validate returns nil, or an error that names each field at fault and what was
// expected there. The value must be valid JSON.
func (s *Schema) Validate(value string) error {
	_, _, err := s.check(value, 0)
	return err
}

// compilePattern prefers Go's linear-time engine. JSON Schema's own dialect
// also has lookaheads, which real documents use.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = 100 * time.Millisecond
	return backtrackingPattern{backtracking}, nil
}

type backtrackingPattern struct{ *regexp2.Regexp }

func (p backtrackingPattern) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	return matched && err == nil
}

// maxBranches stops a small schema whose $refs double at each level from
// taking exponential time, since validation cannot be cancelled.
const maxBranches = 20_000

// branchCounts holds, for each subschema, how many subschemas it applies to the same value.
type branchCounts map[*jsonschema.Schema]int

// count returns the largest count in s and below it.
func (counts branchCounts) count(s *jsonschema.Schema) int {
	largest := 0
	for queue := []*jsonschema.Schema{s}; len(queue) > 0; queue = queue[1:] {
		largest = max(largest, counts.visit(queue[0], &queue))
	}
	return largest
}

func (counts branchCounts) visit(s *jsonschema.Schema, queue *[]*jsonschema.Schema) int {
	if count, seen := counts[s]; seen || s == nil {
		return count
	}
	counts[s] = 1
	inPlace := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else})
	if s.DynamicRef != nil {
		inPlace = append(inPlace, s.DynamicRef.Ref)
	}
	for _, dependent := range s.DependentSchemas {
		inPlace = append(inPlace, dependent)
	}
	total := 1
	for _, branch := range inPlace {
		total = min(total+counts.visit(branch, queue), maxBranches+1)
	}
	counts[s] = total
	*queue = append(*queue, children(s)...)
	return total
}

// children returns the subschemas that s applies to a value's members and items.
func children(s *jsonschema.Schema) []*jsonschema.Schema {
	found := append([]*jsonschema.Schema{s.Items2020, s.Contains, s.PropertyNames, s.UnevaluatedItems, s.UnevaluatedProperties}, s.PrefixItems...)
	for _, child := range s.Properties {
		found = append(found, child)
	}
	for _, child := range s.PatternProperties {
		found = append(found, child)
	}
	for _, either := range []any{s.Items, s.AdditionalItems, s.AdditionalProperties} {
		switch child := either.(type) {
		case *jsonschema.Schema:
			found = append(found, child)
		case []*jsonschema.Schema:
			found = append(found, child...)
		}
	}
	return found
}
