package registry

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
)

// Scope is the run on whose behalf calls are made.
type Scope struct {
	RunID   string
	Created time.Time
	Caller  string
	User    string
	// Header holds the client's headers that tools may get.
	Header http.Header
	// LostHeaders names, in canonical form, headers that the run began with but
	// that are gone, since credentials are never stored.
	LostHeaders []string
}

// Prepared is a call that has been looked up, repaired and validated. Unless it
// was Rejected, the loop sees to its approval and then calls Start or Refuse.
type Prepared struct {
	// Tool is nil if the name matched none.
	Tool *Entry
	// Rejected is the result of a call that must not run.
	Rejected *Result

	execution Execution
	scope     *Scope
}

// Prepare checks a call of the given step. The receipt is chat.Receive's.
func (b *Binding) Prepare(call chat.ToolCall, receipt chat.Receipt, step int, scope *Scope) *Prepared {
	p := &Prepared{scope: scope, execution: Execution{
		ToolCallID: call.ID, Name: call.Name, Args: jsontext.Value(call.Arguments), Step: step, Repairs: receipt.Repairs,
	}}
	if receipt.BadName == "" {
		p.Tool = b.Lookup(call.Name)
	}
	if status, text := b.check(p, call, receipt); status != OK {
		p.Rejected = new(p.Refuse(status, text))
	}
	return p
}

func (b *Binding) check(p *Prepared, call chat.ToolCall, receipt chat.Receipt) (Status, string) {
	const tryAgain = "\nThe tool did not run. Call it again with corrected arguments."
	switch {
	case p.Tool == nil:
		return UnknownTool, b.unknownToolText(call.Name, receipt)
	case receipt.BadArguments != "":
		return InvalidArguments, receipt.BadArguments + tryAgain
	case receipt.ArgumentsRepaired && b.registry.noRepair:
		return InvalidArguments, "The arguments must be exactly one JSON object." + tryAgain
	}
	arguments, err := inject(call.Arguments, p.Tool.Policy.Inject, p.scope)
	if err != nil {
		return NotRun, fmt.Sprintf("%s did not run: %v. Do not call it again; tell the user.", call.Name, err)
	}
	var repairs []string
	switch parameters := p.Tool.tool.Parameters; {
	case parameters == nil:
	case b.registry.noRepair:
		err = parameters.Validate(arguments)
	default:
		arguments, repairs, err = parameters.Repair(arguments)
	}
	if err != nil {
		return InvalidArguments, fmt.Sprintf("Invalid arguments for %s: %v.%s", call.Name, err, tryAgain)
	}
	if arguments != call.Arguments {
		p.execution.Args = jsontext.Value(arguments)
		p.execution.Repairs = slices.Concat(p.execution.Repairs, repairs)
	}
	return OK, ""
}

func (b *Binding) unknownToolText(name string, receipt chat.Receipt) string {
	written := receipt.BadName
	if written == "" {
		written = chat.Quote(name)
	}
	switch {
	case b.Empty():
		return fmt.Sprintf("There is no tool named %s, nor any other. Answer without tools.", written)
	case b.searcher != nil:
		return fmt.Sprintf("There is no tool named %s. Use %s to find the right one.", written, SearchTool)
	}
	return fmt.Sprintf("There is no tool named %s. Use one of these, spelled exactly: %s.", written, listNames(namesOf(b.whole.Specs)))
}

// Args returns the arguments that the tool would get.
func (p *Prepared) Args() jsontext.Value { return p.execution.Args }

// LostHeader returns the name of a forwarded header that the tool needs and the
// run no longer has, or "".
func (p *Prepared) LostHeader() string {
	for _, name := range p.Tool.tool.ForwardHeaders {
		if slices.Contains(p.scope.LostHeaders, http.CanonicalHeaderKey(name)) {
			return name
		}
	}
	return ""
}

// Refuse returns the call's result without running it.
func (p *Prepared) Refuse(status Status, text string) Result {
	return p.result(time.Now(), status, "Error: "+text)
}

func (p *Prepared) result(started time.Time, status Status, text string) Result {
	result := Result{Execution: p.execution, Text: text, Tool: p.Tool}
	result.Execution.Status = status
	result.Execution.StartedMS = Milliseconds(started.Sub(p.scope.Created))
	return result
}

// SameArgs reports whether two JSON values differ only in spacing, escapes and
// the order of members.
func SameArgs(a, b jsontext.Value) bool {
	return string(a) == string(b) || CanonicalArgs(a) == CanonicalArgs(b)
}

// CanonicalArgs returns the same text for all values that are SameArgs.
func CanonicalArgs(args jsontext.Value) string {
	canonical, err := jsontext.AppendFormat(nil, args, jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	if err != nil {
		return string(args)
	}
	return string(canonical)
}
