package registry

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Status says how an execution ended.
type Status string

// The statuses of an execution.
const (
	OK               Status = "ok"
	Failed           Status = "error"
	InvalidArguments Status = "invalid_arguments"
	UnknownTool      Status = "unknown_tool"
	TimedOut         Status = "timeout"
	Denied           Status = "denied"
	NotRun           Status = "not_run"
	Cancelled        Status = "cancelled"
	OutcomeUnknown   Status = "outcome_unknown"
)

// Execution is the record of one call, as clients and the journal see it.
type Execution struct {
	ToolCallID string `json:"tool_call_id"`
	Name       string `json:"name"`
	// Args are what the tool got, or would have got: repaired and injected.
	Args     jsontext.Value `json:"args"`
	Step     int            `json:"step"`
	Status   Status         `json:"status"`
	Attempts int            `json:"attempts"`
	// StartedMS counts from the run's creation.
	StartedMS  float64   `json:"started_ms"`
	DurationMS float64   `json:"duration_ms"`
	Repairs    []string  `json:"repairs,omitempty"`
	Truncated  bool      `json:"truncated,omitzero"`
	Approval   *Approval `json:"approval,omitzero"`
}

// Approval is a person's decision about one call.
type Approval struct {
	Approved  bool      `json:"approved"`
	DecidedBy string    `json:"decided_by"`
	DecidedAt time.Time `json:"decided_at"`
	Reason    string    `json:"reason,omitempty"`
}

// Result is an execution and the text of its tool message.
type Result struct {
	Execution Execution
	Text      string
	// Tool is nil if the name matched none.
	Tool *Entry
	// Panic holds a panic's type and stack. It is for the log, never for the model.
	Panic string
}

// Milliseconds returns d as the API shows times, to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
