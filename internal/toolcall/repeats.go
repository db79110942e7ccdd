package toolcall

import (
	"slices"

	"toolchat/internal/registry"
)

// repeats reports whether a call of the latest reply has come back with the same
// result limit times running. Polling goes on while its result changes.
func repeats(run *Run, limit int) bool {
	return len(run.Steps) >= limit && run.turn != nil && slices.ContainsFunc(run.turn.calls, func(call callState) bool {
		return streak(run.Entries, call.result) >= limit
	})
}

// streak counts the steps that had latest's call and result. One step may lie
// between two of them, as when two calls alternate; a call that comes back only
// now and then is no loop.
func streak(entries []Entry, latest *Result) int {
	length, step := 1, latest.Execution.Step
	for _, entry := range slices.Backward(entries) {
		earlier := entry.Result
		switch {
		case earlier == nil || earlier.Execution.Step >= step:
		case earlier.Execution.Step < step-2:
			return length
		case earlier.Execution.Name == latest.Execution.Name && earlier.Message.Content() == latest.Message.Content() &&
			registry.SameArgs(earlier.Execution.Args, latest.Execution.Args):
			length, step = length+1, earlier.Execution.Step
		}
	}
	return length
}
