package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"toolchat/internal/chat"
)

var english = message.NewPrinter(language.English)

// fault is one thing wrong with the value at path.
type fault struct {
	path   []string
	reason string
	// wantedTypes is set if the value's type is all that is known to be wrong.
	wantedTypes []string
}

// faultsOf flattens the validator's tree of errors.
func faultsOf(err error) []fault {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []fault{{reason: err.Error()}}
	}
	path := failure.InstanceLocation
	switch detail := failure.ErrorKind.(type) {
	case *kind.Type:
		return []fault{wrongType(path, detail.Want, detail.Got)}
	case *kind.Required:
		return memberFaults(path, detail.Missing, "is required")
	case *kind.AdditionalProperties:
		return memberFaults(path, detail.Properties, "is not a known field; leave it out")
	case *kind.AnyOf, *kind.OneOf:
		if len(failure.Causes) > 0 {
			return alternativeFaults(failure)
		}
		return []fault{{path: path, reason: "fits several of the allowed forms; give the fields of only one"}}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var faults []fault
		for _, cause := range failure.Causes {
			faults = append(faults, faultsOf(cause)...)
		}
		return faults
	}
	return []fault{{path: path, reason: chat.Clip(failure.ErrorKind.LocalizedString(english), 600)}}
}

// alternativeFaults explains a failed anyOf or oneOf. If the value's type rules
// out all alternatives but one, that one was meant.
func alternativeFaults(failure *jsonschema.ValidationError) []fault {
	path := failure.InstanceLocation
	var wanted []string
	var candidates [][]fault
	for _, cause := range failure.Causes {
		faults := faultsOf(cause)
		if len(faults) == 1 && faults[0].wantedTypes != nil && len(faults[0].path) == len(path) {
			wanted = append(wanted, faults[0].wantedTypes...)
		} else {
			candidates = append(candidates, faults)
		}
	}
	switch len(candidates) {
	case 0:
		slices.Sort(wanted)
		return []fault{wrongType(path, slices.Compact(wanted), "another type")}
	case 1:
		return candidates[0]
	}
	reasons := make([]string, len(candidates))
	for i, faults := range candidates {
		reasons[i] = "(" + describe(faults) + ")"
	}
	return []fault{{path: path, reason: chat.Clip("fits none of the allowed forms: "+strings.Join(reasons, " or "), 1200)}}
}

func wrongType(path, wanted []string, got string) fault {
	return fault{path: path, reason: "expected " + strings.Join(wanted, " or ") + ", got " + got, wantedTypes: wanted}
}

func memberFaults(path, names []string, reason string) []fault {
	faults := make([]fault, len(names))
	for i, name := range names {
		faults[i] = fault{path: append(slices.Clip(path), name), reason: reason}
	}
	return faults
}

// describe lists the first few faults, in an order that is the same each time.
func describe(faults []fault) string {
	const most = 10
	slices.SortStableFunc(faults, func(a, b fault) int { return slices.Compare(a.path, b.path) })
	lines := make([]string, 0, most+1)
	for _, f := range faults[:min(len(faults), most)] {
		if len(f.path) == 0 {
			lines = append(lines, f.reason)
		} else {
			lines = append(lines, fieldName(f.path)+": "+f.reason)
		}
	}
	if len(faults) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(faults)-most))
	}
	return strings.Join(lines, "; ")
}

func fieldName(path []string) string {
	var name strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			name.WriteString("[" + step + "]")
		} else {
			name.WriteString("." + step)
		}
	}
	return chat.Excerpt(strings.TrimPrefix(name.String(), "."))
}
