package toolcall

import (
	"fmt"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

// Decide returns the entries for decisions, which must settle each of the run's
// pending approvals exactly once. Journal and apply them, then drive the run on.
func (r *Run) Decide(decisions []Decision) ([]Entry, error) {
	if !r.AwaitsApproval() {
		return nil, problem.New(problem.RunConflict, "The run waits for no approval; its status is %s.", r.Status)
	}
	undecided := map[string]bool{}
	for _, pending := range r.Pending {
		undecided[pending.ToolCallID] = pending.Kind == PendingApproval
	}
	entries := make([]Entry, len(decisions))
	for i, decision := range decisions {
		if !undecided[decision.ToolCallID] {
			return nil, problem.Invalid(fmt.Sprintf("decisions[%d].tool_call_id", i),
				"%q waits for no approval in this run, or is decided twice", chat.Excerpt(decision.ToolCallID))
		}
		undecided[decision.ToolCallID], entries[i] = false, Entry{Decision: &decision}
	}
	for _, pending := range r.Pending {
		if undecided[pending.ToolCallID] {
			return nil, problem.Invalid("decisions", "decide all of the run's approvals together; %q is missing", pending.ToolCallID)
		}
	}
	return entries, nil
}
