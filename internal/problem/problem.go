// Package problem is the one kind of error that clients get to see.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code is the stable name of a kind of error. docs/api.md lists them all.
type Code string

// Faults in the request.
const (
	InvalidJSON         Code = "invalid_json"
	InvalidRequest      Code = "invalid_request"
	UnknownTool         Code = "unknown_tool"
	UnknownModel        Code = "unknown_model"
	ContextOverflow     Code = "context_overflow"
	ProviderRejected    Code = "provider_rejected"
	Unauthorized        Code = "unauthorized"
	Forbidden           Code = "forbidden"
	ApprovalRequired    Code = "approval_required"
	NotFound            Code = "not_found"
	MethodNotAllowed    Code = "method_not_allowed"
	RequestTimeout      Code = "request_timeout"
	ConversationBusy    Code = "conversation_busy"
	ConversationPending Code = "conversation_pending"
	RunConflict         Code = "run_conflict"
	TooLarge            Code = "too_large"
	IdempotencyMismatch Code = "idempotency_mismatch"
	RateLimited         Code = "rate_limited"
)

// Faults in the service or behind it.
const (
	Internal            Code = "internal"
	ProviderError       Code = "provider_error"
	ProviderAuth        Code = "provider_auth"
	ProviderQuota       Code = "provider_quota"
	ProviderUnavailable Code = "provider_unavailable"
	ProviderTimeout     Code = "provider_timeout"
	ModelNotReady       Code = "model_not_ready"
	StorageUnavailable  Code = "storage_unavailable"
	Overloaded          Code = "overloaded"
)

var kinds = map[Code]struct {
	status    int
	retryable bool
}{
	InvalidJSON:         {http.StatusBadRequest, false},
	InvalidRequest:      {http.StatusBadRequest, false},
	UnknownTool:         {http.StatusBadRequest, false},
	UnknownModel:        {http.StatusBadRequest, false},
	ContextOverflow:     {http.StatusBadRequest, false},
	ProviderRejected:    {http.StatusBadRequest, false},
	Unauthorized:        {http.StatusUnauthorized, false},
	Forbidden:           {http.StatusForbidden, false},
	ApprovalRequired:    {http.StatusForbidden, false},
	NotFound:            {http.StatusNotFound, false},
	MethodNotAllowed:    {http.StatusMethodNotAllowed, false},
	RequestTimeout:      {http.StatusRequestTimeout, true},
	ConversationBusy:    {http.StatusConflict, true},
	ConversationPending: {http.StatusConflict, false},
	RunConflict:         {http.StatusConflict, false},
	TooLarge:            {http.StatusRequestEntityTooLarge, false},
	IdempotencyMismatch: {http.StatusUnprocessableEntity, false},
	RateLimited:         {http.StatusTooManyRequests, true},
	Internal:            {http.StatusInternalServerError, false},
	ProviderError:       {http.StatusBadGateway, true},
	ProviderAuth:        {http.StatusBadGateway, false},
	ProviderQuota:       {http.StatusBadGateway, false},
	ProviderUnavailable: {http.StatusServiceUnavailable, true},
	ProviderTimeout:     {http.StatusGatewayTimeout, true},
	ModelNotReady:       {http.StatusServiceUnavailable, true},
	StorageUnavailable:  {http.StatusServiceUnavailable, true},
	Overloaded:          {http.StatusServiceUnavailable, true},
}

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	if kind, known := kinds[c]; known {
		return kind.status
	}
	return http.StatusInternalServerError
}

// Error is an error that is fit for a client to read. Detail holds no secrets,
// but may quote a provider, so logs and traces take only the Code and the Cause.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is the path of the request field at fault: "messages[3].role".
	Field     string `json:"field,omitempty"`
	Retryable bool   `json:"retryable"`
	// RunID names the run that stands in the request's way.
	RunID      string        `json:"run_id,omitempty"`
	RetryAfter time.Duration `json:"-"`
	// Cause is for the operator's log. It must hold no secrets and no message text.
	Cause error `json:"-"`
}

func (e *Error) Error() string { return e.Detail }
func (e *Error) Unwrap() error { return e.Cause }

// New returns an error that is retryable if its code usually is.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...), Retryable: kinds[code].retryable}
}

// At returns an error about one field of the request.
func At(code Code, field, format string, args ...any) *Error {
	err := New(code, "%s: %s", field, fmt.Sprintf(format, args...))
	err.Field = field
	return err
}

// Invalid is At for the commonest code.
func Invalid(field, format string, args ...any) *Error {
	return At(InvalidRequest, field, format, args...)
}

// From returns the Error in err's chain. Any other error is masked, since it
// was not written for clients, and kept as the Cause.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	masked := New(Internal, "The service failed; its log has the cause under this request's id.")
	masked.Cause = err
	return masked
}
