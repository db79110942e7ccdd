package openapi

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/schema"
)

// input is one argument of a tool, or one property of an object.
type input struct {
	name string
	// schemas all apply to it.
	schemas     []*node
	description string
	required    bool
	// inOptionalBody limits required to calls that send some field of the body.
	inOptionalBody bool
}

func (i input) isFile() bool {
	value, _ := shapeOf(i.schemas, nil) // A broken schema is reported when it is written.
	item, _ := shapeOf(value.each("items"), nil)
	return value.isFile() || item.isFile()
}

// inputs are the arguments of a tool.
type inputs struct {
	list []input
	// taken is in lower case, as policy's inject ignores case.
	taken map[string]bool
}

func (in *inputs) add(i input) {
	if in.taken == nil {
		in.taken = map[string]bool{}
	}
	in.list, in.taken[strings.ToLower(i.name)] = append(in.list, i), true
}

// Some providers refuse a tool with an argument such as $filter or page[size].
var notInArgument = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

const maxArgumentName = 64

func (in *inputs) isFree(name string) bool {
	return name != "" && len(name) <= maxArgumentName && !notInArgument.MatchString(name) && !in.taken[strings.ToLower(name)]
}

// freeName returns wanted, or the nearest name that is legal and not taken.
func (in *inputs) freeName(wanted, prefix string) string {
	if in.isFree(wanted) {
		return wanted
	}
	legal := cmp.Or(strings.Trim(notInArgument.ReplaceAllString(wanted, "_"), "_"), "value")
	for _, name := range []string{legal, prefix + "_" + legal} {
		if in.isFree(name) {
			return name
		}
	}
	return chat.HashedName(legal, wanted+strconv.Itoa(len(in.list)))
}

// compile returns the tool's schema in as much detail as fits; its largest
// arguments lose theirs first. It is closed, so that a model can send nothing
// that the document does not offer it.
func (in *inputs) compile(patterns map[string]bool) (*schema.Schema, error) {
	for share := maxSchemaBytes; share > 0; share /= 2 {
		w := newWriter(patterns)
		root := object{}
		root.set("type", `"object"`)
		size := 0
		w.properties(&root, in.list, func(i input) string {
			if size > maxSchemaBytes {
				return ""
			}
			written := w.argument(i, share)
			size += len(written)
			return written
		})
		if w.err != nil {
			return nil, w.err
		}
		root.setIfAny("dependentRequired", in.bodyRequirements())
		root.set("additionalProperties", "false")
		root.setIfAny("$defs", w.definitions)
		if source := root.String(); len(source) <= maxSchemaBytes {
			return schema.CompileParameters(jsontext.Value(source))
		}
	}
	return nil, fmt.Errorf("its arguments do not fit in %d KiB, even without their details", maxSchemaBytes>>10)
}

// bodyRequirements says that any field of an optional body brings the required ones with it.
func (in *inputs) bodyRequirements() object {
	var required []string
	for _, i := range in.list {
		if i.inOptionalBody && i.required {
			required = append(required, chat.Quote(i.name))
		}
	}
	// Each field needs the first required one, and that one the others.
	var requirements object
	for _, i := range in.list {
		switch {
		case !i.inOptionalBody:
		case chat.Quote(i.name) != required[0]:
			requirements.set(i.name, list(required[:1]))
		case len(required) > 1:
			requirements.set(i.name, list(required[1:]))
		}
	}
	return requirements
}
