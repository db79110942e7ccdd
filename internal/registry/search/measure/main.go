// Measure reports how well tool search does on a category of the Berkeley Function
// Calling Leaderboard (BFCL), with all the category's tools in one catalogue:
//
//	go run ./internal/registry/search/measure QUESTIONS ANSWERS
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/registry/search"
	"toolchat/internal/schema"
)

const largeCatalogue = 10_000

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: measure QUESTIONS ANSWERS, two BFCL files with one JSON object a line")
		os.Exit(2)
	}
	if err := measure(os.Stdout, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(1)
	}
}

func measure(out io.Writer, questionsPath, answersPath string) error {
	questions, err := load(questionsPath, answersPath)
	if err != nil {
		return err
	}
	// Where questions define one name in different ways, the first definition counts.
	var catalogue []chat.ToolSpec
	seen := map[string]bool{}
	for _, q := range questions {
		for _, spec := range q.tools {
			if !seen[spec.Name] {
				catalogue, seen[spec.Name] = append(catalogue, spec), true
			}
		}
	}
	fmt.Fprintf(out, "%d questions, %d tools\n", len(questions), len(catalogue))
	if err := measureOffers(out, questions, catalogue); err != nil {
		return err
	}
	measureSpeed(out, questions, catalogue)
	return measureCalls(out, questions)
}

// bind registers tools that return their arguments, and asks for search.
func bind(specs []chat.ToolSpec) (*registry.Binding, error) {
	tools := make([]registry.Tool, len(specs))
	for i, spec := range specs {
		parameters, err := schema.CompileParameters(spec.Parameters)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec.Name, err)
		}
		tools[i] = registry.Tool{
			Name: spec.Name, Description: spec.Description, Parameters: parameters, Effect: registry.Read,
			Run: func(_ context.Context, call registry.Call) (string, error) { return string(call.Args), nil },
		}
	}
	all, err := registry.New(tools, registry.Options{})
	if err != nil {
		return nil, err
	}
	return all.Bind(registry.Selection{Search: true})
}

func measureOffers(out io.Writer, questions []question, catalogue []chat.ToolSpec) error {
	binding, err := bind(catalogue)
	if err != nil {
		return err
	}
	whole, err := json.Marshal(catalogue)
	if err != nil {
		return err
	}
	var needed, first, offered, bytes int
	for _, q := range questions {
		offer := binding.Offer([]chat.Message{chat.NewMessage(chat.RoleUser, q.text)}, "").Specs
		encoded, err := json.Marshal(offer)
		if err != nil {
			return err
		}
		bytes += len(encoded)
		right := map[string]bool{}
		for _, call := range q.calls {
			right[call.Name] = true
		}
		needed += len(right)
		for rank, spec := range offer[1:] { // After search_tools.
			if right[spec.Name] {
				offered++
				if rank == 0 {
					first++
				}
			}
		}
	}
	fmt.Fprintf(out, "a right tool is first:     %s\n", share(first, len(questions)))
	fmt.Fprintf(out, "right tools in first five: %s\n", share(offered, needed))
	fmt.Fprintf(out, "definition bytes saved:    %s\n", share(len(whole)-bytes/len(questions), len(whole)))
	return nil
}

// measureSpeed repeats the catalogue under new names, so that every term has many tools.
func measureSpeed(out io.Writer, questions []question, catalogue []chat.ToolSpec) {
	specs := make([]chat.ToolSpec, largeCatalogue)
	for i := range specs {
		specs[i] = catalogue[i%len(catalogue)]
		specs[i].Name += "_" + strconv.Itoa(i)
	}
	started := time.Now()
	index := search.New(specs)
	built := time.Since(started)
	times := make([]time.Duration, len(questions))
	for i, q := range questions {
		var tries [3]time.Duration // The best of three leaves out the waits for a busy machine.
		for try := range tries {
			started = time.Now()
			index.Search(q.text, 5, func(int) bool { return true })
			tries[try] = time.Since(started)
		}
		times[i] = slices.Min(tries[:]).Round(time.Microsecond)
	}
	slices.Sort(times)
	fmt.Fprintf(out, "among %d tools:         index %s; search median %s, slowest %s\n",
		largeCatalogue, built.Round(time.Millisecond), times[len(times)/2], times[len(times)-1])
}

// measureCalls runs each right call against its own question's tools, and lists those that do not arrive unchanged.
func measureCalls(out io.Writer, questions []question) error {
	var calls, unchanged int
	for _, q := range questions {
		binding, err := bind(q.tools)
		if err != nil {
			return fmt.Errorf("%s: %w", q.id, err)
		}
		for _, call := range q.calls {
			sent := call.Arguments
			receipt := call.Receive(false)
			prepared := binding.Prepare(call, receipt, 1, &registry.Scope{})
			result := prepared.Rejected
			if result == nil {
				result = new(prepared.Run(context.Background(), 0, 1))
			}
			if calls++; result.Text == sent {
				unchanged++
			} else {
				fmt.Fprintf(out, "  %s: %s gave %q\n", q.id, sent, result.Text)
			}
		}
	}
	fmt.Fprintf(out, "right calls unchanged:     %s\n", share(unchanged, calls))
	return nil
}

func share(part, whole int) string {
	return fmt.Sprintf("%.1f%% (%d of %d)", 100*float64(part)/float64(whole), part, whole)
}
