package api

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"toolchat/internal/problem"
	"toolchat/internal/registry"
	"toolchat/internal/runs"
	"toolchat/internal/toolcall"
)

const maxReasonLength = 2000

// DecideApprovals approves or denies a run's waiting calls, and goes on with it.
func (s *Server) DecideApprovals(w http.ResponseWriter, r *http.Request, id RunID, params DecideApprovalsParams) {
	x := exchangeOf(w)
	ref, err := x.runRef(id, params.User)
	var owner string
	if err == nil {
		owner, err = s.Runs.CheckDecider(r.Context(), ref)
	}
	if err == nil {
		// The run is its owner's, so that is whose limit counts it.
		err = x.beginRunOf(cmp.Or(x.snapshot.Keys.Caller(owner), x.caller))
	}
	if err != nil {
		x.fail(err)
		return
	}
	defer x.endRun()

	var body ApprovalRequest
	decisions, err := x.readDecisions(&body)
	if err != nil {
		x.fail(err)
		return
	}
	x.replyStored(body.Stream, body.Background, func(client runs.Client) (*runs.Run, error) {
		return s.Runs.Decide(r.Context(), ref, decisions, x.id, client)
	})
}

func (x *exchange) readDecisions(body *ApprovalRequest) ([]toolcall.Decision, error) {
	if err := x.decode(body); err != nil {
		return nil, err
	}
	if len(body.Decisions) == 0 {
		return nil, problem.Invalid("decisions", "is required, with one decision for each pending approval")
	}
	decisions, now := make([]toolcall.Decision, len(body.Decisions)), shownTime(time.Now())
	for i, decision := range body.Decisions {
		if decision.Approve == nil {
			return nil, problem.Invalid(fmt.Sprintf("decisions[%d].approve", i), "is required, as true or false")
		}
		if utf8.RuneCountInString(decision.Reason) > maxReasonLength {
			return nil, problem.Invalid(fmt.Sprintf("decisions[%d].reason", i), "may have at most %d characters", maxReasonLength)
		}
		approval := registry.Approval{Approved: *decision.Approve, DecidedBy: x.caller.Name, DecidedAt: now, Reason: decision.Reason}
		decisions[i] = toolcall.Decision{ToolCallID: decision.ToolCallID, Approval: approval}
	}
	return decisions, nil
}
