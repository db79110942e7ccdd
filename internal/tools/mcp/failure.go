package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"toolchat/internal/registry"
)

// The SDK's errors quote URLs, session ids and what the server wrote, any of
// which may be a secret. So only the errors here reach a status or a log.

// maxMessageBytes is the most that one message from a server may take.
const maxMessageBytes = 64 << 20

var (
	errExpired  = errors.New("the server has forgotten the session")
	errLost     = &failure{reason: "the connection to the server was lost"}
	errTooLarge = &failure{reason: fmt.Sprintf("the server sent a message of more than %d MiB", maxMessageBytes>>20)}
	errGarbled  = &failure{reason: "the server's reply was cut short, or is not MCP in a revision that this service speaks"}
)

// failure is a request that got no answer.
type failure struct {
	reason string
	// unsent is set if the server certainly did not get the request.
	unsent bool
	// silent is set if time ran out.
	silent bool
	// marked is the error for the registry, if the HTTP client has judged it.
	marked error
}

func (f *failure) Error() string { return f.reason }

// refusal is an answer with an HTTP status that is not a success.
type refusal struct {
	status int
	// inSession is set if the request named a session.
	inSession bool
	// words are the server's own.
	words string
}

func (r *refusal) serverAtFault() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusNotFound
}

// mark tells the registry what the status says about the call. A tool's own
// failure comes as a result, so after most 5xx nobody knows how far it got.
func (r *refusal) mark(err error) error {
	switch {
	case r.status == http.StatusTooManyRequests, r.status == http.StatusServiceUnavailable, r.status == http.StatusRequestTimeout:
		return registry.Transient(err)
	case r.status >= http.StatusInternalServerError:
		return registry.Unconfirmed(err)
	}
	return err
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the server answered HTTP %d %s", r.status, http.StatusText(r.status))
}

// rejection is an answer with a JSON-RPC error.
type rejection struct {
	code int64
	// message has the server's own words.
	message string
}

func (r *rejection) Error() string {
	return fmt.Sprintf("the server answered with JSON-RPC error %d", r.code)
}

// withPatience returns a context that ends with a failure as its cause.
func withPatience(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	reason := fmt.Sprintf("the server did not answer within %s", limit.Round(100*time.Millisecond))
	return context.WithTimeoutCause(ctx, limit, &failure{reason: reason, silent: true})
}

// explain returns the error of ours that is behind one from the SDK.
func (s *session) explain(ctx context.Context, err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	for _, cause := range []error{context.Cause(ctx), err, context.Cause(s.life)} {
		if failed, ok := errors.AsType[*failure](cause); ok {
			return failed
		}
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, errThisRequestOnly) {
		return &rejection{answer.Code, answer.Message}
	}
	return errGarbled
}

// survives reports whether the session is of use although a listing failed with err.
func (s *session) survives(err error) bool {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status == http.StatusTooManyRequests
	}
	if failed, ok := errors.AsType[*failure](err); ok {
		// A server that does one thing at a time is busy, not stalled, while its calls are within their time.
		return failed.silent && s.calls.Load() > 0 && !s.overdue.Load()
	}
	return true
}

// expired reports whether err shows that the server refused a request because it
// has forgotten the session.
func (s *session) expired(ctx context.Context, err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || !refused.inSession {
		return false
	}
	switch refused.status {
	case http.StatusNotFound:
		return true
	case http.StatusBadRequest, http.StatusUnauthorized:
		// Many servers say it so. It is the session, not that request, if a ping gets the same.
		ctx, cancel := withPatience(ctx, s.timing.stall)
		defer cancel()
		again, ok := errors.AsType[*refusal](s.sdk.Ping(ctx, nil))
		return ok && again.status == refused.status || errors.Is(context.Cause(s.life), errExpired)
	}
	return false
}
