package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

const (
	// maxRounds limits a server that keeps asking to be called back with its own state.
	maxRounds = 10
	// codeTimeout is how proxies built on the TypeScript SDK say that they gave up waiting.
	codeTimeout = -32001
)

// call runs a tool, which may come from an older catalogue, on the server's current session.
func (s *server) call(ctx context.Context, tool *definition, call registry.Call) (string, error) {
	params := &sdk.CallToolParams{Name: tool.name, Arguments: call.Args, Meta: traceOf(ctx)}
	for range maxRounds {
		result, err := s.deliver(ctx, tool, params, call)
		switch {
		case err != nil:
			return "", err
		case result.Get("resultType").Str != "input_required":
			text, failed := translate(result)
			if call.WantsJSON && !failed {
				text = cmp.Or(dataOf(result), text)
			}
			if text = s.credentials.redact(text, call.Header); failed {
				return "", errors.New(text)
			}
			return text, nil
		case len(result.Get("inputRequests").Map()) > 0:
			return "", errors.New("it wants to ask the user or a model a question, which cannot be done here")
		}
		if params.RequestState = result.Get("requestState").Str; params.RequestState == "" {
			return "", registry.Transient(errors.New("the server is busy"))
		}
	}
	return "", registry.Unconfirmed(fmt.Errorf("the server had not finished after %d rounds", maxRounds))
}

// deliver sends the call. It turns to a new session, once, only if the old one
// has ended and certainly did not take the call.
func (s *server) deliver(ctx context.Context, tool *definition, params *sdk.CallToolParams, call registry.Call) (gjson.Result, error) {
	for first := true; ; first = false {
		current, err := s.await(ctx)
		if err != nil {
			return gjson.Result{}, registry.NotSent(err)
		}
		switch now := current.catalogue.byName[tool.name]; {
		case now == nil:
			return gjson.Result{}, errors.New("its server no longer offers it")
		case tool.effect == registry.Read && now.effect != registry.Read:
			// This run would not ask for approval.
			return gjson.Result{}, errors.New("it did not run, because its server no longer says that it only reads")
		}

		session := current.session
		result, err := session.call(ctx, s.life, params, &exchange{method: methodCall, forwarded: call.Header})
		if err == nil {
			return result, nil
		}
		failed, _ := errors.AsType[*failure](err)
		switch {
		case session.expired(ctx, err):
			session.retire(errExpired)
		case failed != nil && failed.unsent && ctx.Err() == nil:
			session.retire(failed)
		default:
			session.suspect(ctx, err)
			return gjson.Result{}, s.forModel(err, call)
		}
		if !first {
			return gjson.Result{}, registry.NotSent(err)
		}
	}
}

// call gives up when ctx or the server's life ends.
func (s *session) call(ctx, life context.Context, params *sdk.CallToolParams, e *exchange) (gjson.Result, error) {
	if !s.inUse.TryRLock() {
		return gjson.Result{}, &failure{reason: errLost.reason, unsent: true}
	}
	defer s.inUse.RUnlock()
	s.calls.Add(1)
	defer s.calls.Add(-1)

	request, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abort)()
	defer context.AfterFunc(life, abort)()
	if ctx.Err() != nil {
		abort()
	}
	result, err := s.do(request, e, func(ctx context.Context) error {
		_, err := s.sdk.CallTool(ctx, params)
		return err
	})
	if err == nil && s.remote != nil {
		// The reply's stream has yet to end. Cutting it short would cost the next call a new connection.
		time.AfterFunc(time.Second, abort)
	} else {
		abort()
	}
	return result, err
}

// suspect has the tools listed, as a test of the server, after a call that it
// did not answer.
func (s *session) suspect(ctx context.Context, err error) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.overdue.Store(true)
	}
	refused, _ := errors.AsType[*refusal](err)
	if _, unanswered := errors.AsType[*failure](err); unanswered && !errors.Is(ctx.Err(), context.Canceled) || refused != nil && refused.serverAtFault() {
		s.stale.raise()
	}
}

// forModel adds the server's own words to err, and says whether the tool may have run.
func (s *server) forModel(err error, call registry.Call) error {
	if rejected, ok := errors.AsType[*rejection](err); ok {
		err = fmt.Errorf("%s (JSON-RPC error %d)", s.credentials.redact(rejected.message, call.Header), rejected.code)
		if rejected.code == codeTimeout {
			return registry.Unconfirmed(err)
		}
		return err
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		const maxWords = 4 << 10
		if refused.words != "" {
			err = fmt.Errorf("%w: %s", err, chat.Clip(s.config.mask(s.credentials.redact(refused.words, call.Header), s.dir), maxWords))
		}
		return refused.mark(err)
	}
	failed, ok := errors.AsType[*failure](err)
	switch {
	case ok && failed.marked != nil:
		return failed.marked
	case ok && failed.unsent:
		return registry.NotSent(err)
	}
	return registry.Unconfirmed(err)
}

// traceOf returns the _meta that lets the server continue the call's trace.
// Baggage stays here, since it may say who the user is.
func traceOf(ctx context.Context) sdk.Meta {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	carrier, meta := propagation.MapCarrier{}, sdk.Meta{}
	otel.GetTextMapPropagator().Inject(ctx, carrier)
	for _, key := range []string{"traceparent", "tracestate"} {
		if value := carrier[key]; value != "" {
			meta[key] = value
		}
	}
	return meta
}
