package schema

import (
	stdjson "encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A repair can uncover more to repair, as in a string that holds ["5"].
const maxRepairPasses = 3

// A call's repairs are listed up to this many.
const maxListedRepairs = 20

// Repair is Validate, but first mends values of the wrong type that have only
// one possible meaning. A value that is valid as it stands comes back unchanged.
func (s *Schema) Repair(value string) (repaired string, repairs []string, err error) {
	return s.check(value, maxRepairPasses)
}

func (s *Schema) check(text string, passes int) (string, []string, error) {
	value, err := decode(text)
	if err != nil {
		return "", nil, err
	}
	var repairs []string
	for pass := 0; ; pass++ {
		failure := s.compiled.Validate(value)
		if failure == nil {
			break
		}
		faults, before := faultsOf(failure), len(repairs)
		for _, f := range faults {
			if pass < passes && len(f.path) > 0 && f.wantedTypes != nil {
				repairs = append(repairs, mend(value, f)...)
			}
		}
		if len(repairs) == before {
			return "", nil, errors.New(describe(faults))
		}
	}
	if len(repairs) == 0 {
		return text, nil, nil
	}
	slices.Sort(repairs)
	encoded, err := encode(value)
	return string(encoded), repairs[:min(len(repairs), maxListedRepairs)], err
}

// mend fixes f inside root if it can, and returns the repair that it made.
func mend(root any, f fault) []string {
	parent, last := root, f.path[len(f.path)-1]
	for _, step := range f.path[:len(f.path)-1] {
		parent, _ = child(parent, step)
	}
	value, present := child(parent, last)
	object, inObject := parent.(map[string]any)
	if present && value == nil && inObject {
		delete(object, last)
		return []string{fieldName(f.path) + ": left out a null"}
	}
	converted, newType := convert(value, f.wantedTypes)
	if newType == "" {
		return nil
	}
	if array, inArray := parent.([]any); inArray {
		index, _ := strconv.Atoi(last)
		array[index] = converted
	} else {
		object[last] = converted
	}
	return []string{fieldName(f.path) + ": converted to " + newType}
}

func child(parent any, step string) (value any, present bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, present = parent[step]
	case []any:
		if index, err := strconv.Atoi(step); err == nil && index < len(parent) {
			return parent[index], true
		}
	}
	return value, present
}

// convert returns value as one of the wanted types, and that type, or no type.
// Strings are read as JSON only, so "1,5", "007" and "yes" stay errors.
func convert(value any, wanted []string) (any, string) {
	switch value := value.(type) {
	case stdjson.Number:
		if isInteger(value) && slices.Contains(wanted, "string") {
			return string(value), "string"
		}
	case string:
		if !jsontext.Value(value).IsValid() {
			break
		}
		if inner, err := decode(value); err == nil {
			for _, name := range typesOf(inner) {
				if slices.Contains(wanted, name) {
					return inner, name
				}
			}
		}
	}
	return nil, ""
}

func typesOf(value any) []string {
	switch value := value.(type) {
	case map[string]any:
		return []string{"object"}
	case []any:
		return []string{"array"}
	case bool:
		return []string{"boolean"}
	case stdjson.Number:
		if isInteger(value) {
			return []string{"integer", "number"}
		}
		return []string{"number"}
	}
	return nil
}

func isInteger(number stdjson.Number) bool { return !strings.ContainsAny(string(number), ".eE") }
