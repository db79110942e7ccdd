package eval

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
)

// verdict is how one case went.
type verdict struct {
	// tools: the model called every expected tool and no other.
	tools bool
	// args: it did, and each expected call ran with matching arguments, on any try.
	args    bool
	answer  bool
	failure problem.Code
}

func judge(c Case, got run, failure problem.Code) verdict {
	called, expected := map[string]bool{}, map[string]bool{}
	for _, execution := range got.Executions {
		called[execution.Name] = true
	}
	for _, call := range c.Calls {
		expected[call.Name] = true
	}
	// A run that broke before it did anything has not chosen to use no tool.
	tools := maps.Equal(called, expected) && (failure == "" || len(called) > 0)
	missed := slices.ContainsFunc(c.Calls, func(call Call) bool { return !got.ran(call) })
	return verdict{tools: tools, args: tools && !missed, answer: failure == "" && c.Answer.matches(got.Output), failure: failure}
}

// ran does not ask that the tool succeeded: a service that is down is not the model's fault.
func (r run) ran(call Call) bool {
	return slices.ContainsFunc(r.Executions, func(execution registry.Execution) bool {
		args := gjson.ParseBytes(execution.Args).Map()
		for name, pattern := range call.Args {
			if value, given := args[name]; !given || !pattern.matches(value.String()) {
				return false
			}
		}
		return execution.Name == call.Name && execution.Attempts > 0 && call.Result.matches(r.result(execution.ToolCallID))
	})
}

func (r run) result(callID string) string {
	for _, message := range r.Messages {
		if text, isText := message.Content.(string); isText && message.ToolCallID == callID {
			return text
		}
	}
	return ""
}

// print shows what the model did only where it went wrong, and quotes it, since it may hold control characters.
func (v verdict) print(out io.Writer, c Case, got run) {
	var fault string
	switch {
	case !v.tools:
		fault = "wrong tool"
	case !v.args:
		fault = "wrong args"
	case !v.answer:
		fault = "wrong answer"
	}
	fmt.Fprintf(out, "%-16s %s\n", cmp.Or(string(v.failure), fault, "ok"), c.Question)
	if fault == "" {
		return
	}
	for _, execution := range got.Executions {
		fmt.Fprintf(out, "%16s   %s %#q: %s\n", "", execution.Name, chat.Excerpt(string(execution.Args)), execution.Status)
	}
	fmt.Fprintf(out, "%16s   said %q\n", "", chat.Excerpt(got.Output))
}

// score counts the cases that went well among those that a measure applies to.
type score struct{ right, of int }

func (s *score) add(right bool) {
	s.of++
	if right {
		s.right++
	}
}

// tally sums up an evaluation.
type tally struct {
	// tools and args are over the cases that expect calls, noTool over the others.
	tools, args, noTool score
	// answers is over the cases that give an answer.
	answers score
	// calls counts executions; repaired and invalid are among them.
	calls, repaired, invalid int
	// failed counts runs that ended in a provider's error.
	failed int
}

func (t *tally) add(c Case, got run, v verdict) {
	if len(c.Calls) == 0 {
		t.noTool.add(v.tools)
	} else {
		t.tools.add(v.tools)
		t.args.add(v.args)
	}
	if c.Answer != nil {
		t.answers.add(v.answer)
	}
	if v.failure != "" {
		t.failed++
	}
	for _, execution := range got.Executions {
		t.calls++
		if execution.Status == registry.InvalidArguments {
			t.invalid++
		} else if len(execution.Repairs) > 0 {
			t.repaired++
		}
	}
}

func (t *tally) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table)
	row := func(label string, s score) {
		if s.of > 0 {
			fmt.Fprintf(table, "%s\t%d/%d\t%.0f%%\n", label, s.right, s.of, 100*float64(s.right)/float64(s.of))
		}
	}
	row("Right tools", t.tools)
	row("Right tools and arguments", t.args)
	row("No tool when none is needed", t.noTool)
	row("Right answer", t.answers)
	table.Flush()
	fmt.Fprintf(out, "%d calls, of which %d repaired and %d invalid; %d failed runs\n", t.calls, t.repaired, t.invalid, t.failed)
}
