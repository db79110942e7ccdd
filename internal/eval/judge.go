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

// Score counts the cases that went well among those that a measure applies to.
type Score struct{ Right, Of int }

func (s *Score) add(right bool) {
	s.Of++
	if right {
		s.Right++
	}
}

// Totals sums up an evaluation.
type Totals struct {
	// Tools and Args are over the cases that expect calls, NoTool over the others.
	Tools, Args, NoTool Score
	// Answers is over the cases that give an answer.
	Answers Score
	// Calls counts executions; Repaired and Invalid are among them.
	Calls, Repaired, Invalid int
	// Failed counts runs that ended in a provider's error.
	Failed int
}

func (t *Totals) add(c Case, got run, v verdict) {
	if len(c.Calls) == 0 {
		t.NoTool.add(v.tools)
	} else {
		t.Tools.add(v.tools)
		t.Args.add(v.args)
	}
	if c.Answer != nil {
		t.Answers.add(v.answer)
	}
	if v.failure != "" {
		t.Failed++
	}
	for _, execution := range got.Executions {
		t.Calls++
		if execution.Status == registry.InvalidArguments {
			t.Invalid++
		} else if len(execution.Repairs) > 0 {
			t.Repaired++
		}
	}
}

func (t *Totals) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table)
	row := func(label string, s Score) {
		if s.Of > 0 {
			fmt.Fprintf(table, "%s\t%d/%d\t%.0f%%\n", label, s.Right, s.Of, 100*float64(s.Right)/float64(s.Of))
		}
	}
	row("Right tools", t.Tools)
	row("Right tools and arguments", t.Args)
	row("No tool when none is needed", t.NoTool)
	row("Right answer", t.Answers)
	table.Flush()
	fmt.Fprintf(out, "%d calls, of which %d repaired and %d invalid; %d failed runs\n", t.Calls, t.Repaired, t.Invalid, t.Failed)
}
