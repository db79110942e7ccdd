package toolcall

import (
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/registry"
)

// Entry is one thing that happened in a run; exactly one field is set. A run's
// state is its input with its entries applied in order. Entries are stored as
// JSON, so a change to these types is a change to the storage format.
type Entry struct {
	Reply *Reply `json:"reply,omitzero"`
	// Started is the id of a write that is about to start.
	Started  string    `json:"started,omitzero"`
	Result   *Result   `json:"result,omitzero"`
	Decision *Decision `json:"decision,omitzero"`
	// Correction asks the model to mend an answer that does not fit its schema.
	Correction *chat.Message `json:"correction,omitzero"`
	// End is followed by more entries if the run is approved or retried.
	End *Outcome `json:"end,omitzero"`
}

// Reply is what the model said in one step.
type Reply struct {
	Step Step `json:"step"`
	// Message is nil if the model said nothing.
	Message *chat.Message `json:"message,omitzero"`
	// Receipts has one for each of the message's calls.
	Receipts []chat.Receipt `json:"receipts,omitempty"`
	Finish   chat.Finish    `json:"finish,omitzero"`
	Refusal  string         `json:"refusal,omitzero"`
	Usage    chat.Usage     `json:"usage"`
	Warnings []string       `json:"warnings,omitempty"`
	// ToolsOff says that the model had no right to use tools.
	ToolsOff bool `json:"tools_off,omitzero"`
	// Limit is set if this was the last call, after reaching that limit.
	Limit StopReason `json:"limit,omitzero"`
}

// Step is the timing of one model call, with its retries.
type Step struct {
	Step       int     `json:"step"`
	Model      string  `json:"model"`
	StartedMS  float64 `json:"started_ms"`
	DurationMS float64 `json:"duration_ms"`
}

// Result is a call's tool message and its execution.
type Result struct {
	Message   chat.Message       `json:"message"`
	Execution registry.Execution `json:"execution"`
}

// Decision settles one pending approval.
type Decision struct {
	ToolCallID string            `json:"tool_call_id"`
	Approval   registry.Approval `json:"approval"`
}

// Outcome is how a run stands.
type Outcome struct {
	Status     Status         `json:"status"`
	StopReason StopReason     `json:"stop_reason,omitzero"`
	Output     string         `json:"output,omitzero"`
	OutputJSON jsontext.Value `json:"output_json,omitzero"`
	Pending    []Pending      `json:"pending,omitempty"`
	Error      *problem.Error `json:"error,omitzero"`
}

// Pending is a call that has no result yet.
type Pending struct {
	ToolCallID string         `json:"tool_call_id"`
	Name       string         `json:"name"`
	Args       jsontext.Value `json:"args"`
	Kind       PendingKind    `json:"kind"`
}

// PendingKind says who must act on a pending call.
type PendingKind string

// The kinds of pending call.
const (
	PendingClient   PendingKind = "client"
	PendingServer   PendingKind = "server"
	PendingApproval PendingKind = "approval"
)

// Status is a run's status.
type Status string

// The statuses of a run.
const (
	Running        Status = "running"
	Completed      Status = "completed"
	RequiresAction Status = "requires_action"
	Incomplete     Status = "incomplete"
	Failed         Status = "failed"
	Cancelled      Status = "cancelled"
)

// StopReason says why a run stopped.
type StopReason string

// The reasons for which a run stops.
const (
	StopAnswer        StopReason = "answer"
	StopToolCalls     StopReason = "tool_calls"
	StopMaxSteps      StopReason = "max_steps"
	StopTokenLimit    StopReason = "token_limit"
	StopDeadline      StopReason = "deadline"
	StopRepeatedCall  StopReason = "repeated_call"
	StopLength        StopReason = "length"
	StopContentFilter StopReason = "content_filter"
	StopRefusal       StopReason = "refusal"
	StopEmpty         StopReason = "empty"
	StopInvalidOutput StopReason = "invalid_output"
	StopError         StopReason = "error"
	StopCancelled     StopReason = "cancelled"
)
