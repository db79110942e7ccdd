package registry

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"toolchat/internal/chat"
)

// The results of one reply's calls share stepResultBytes.
const (
	stepResultBytes = 256 << 10
	smallestShare   = 1 << 10
)

// UnknownOutcomeAdvice ends each message about a write whose end was not seen.
const UnknownOutcomeAdvice = "The outcome is unknown: the action may or may not have happened. Do not repeat it. " +
	"Check with a tool that only reads, or tell the user."

var (
	errQueued  = NotSent(errors.New("it was still waiting for its turn"))
	errCrashed = Unconfirmed(errors.New("it crashed. Try another way, or tell the user"))
)

// Running is a call at work.
type Running struct {
	tool    *Entry
	started time.Time
	// run is the caller's context, and limited is that with the tool's timeout.
	run, limited context.Context
	attempts     atomic.Int32
	ending       sync.Once
	ended        func(Status)

	// These are set when ended is called.
	status      Status
	text, panic string
	took        time.Duration
}

// Start runs the call, which is at the given position among its reply's calls.
// It calls ended once, by the tool's timeout or ctx's end even if the tool goes on.
func (p *Prepared) Start(ctx context.Context, position int, ended func(Status)) *Running {
	policy := &p.Tool.Policy
	limited, cancel := context.WithTimeout(ctx, policy.Timeout)
	r := &Running{tool: p.Tool, started: time.Now(), run: ctx, limited: limited, ended: ended}
	stopWatching := context.AfterFunc(limited, r.giveUp)
	call := Call{
		Args:           p.execution.Args,
		Effect:         policy.Effect,
		IdempotencyKey: p.scope.RunID + "-" + strconv.Itoa(p.execution.Step) + "-" + strconv.Itoa(position),
		Header:         pick(p.scope.Header, p.Tool.tool.ForwardHeaders),
		WantsJSON:      p.Tool.selector != nil,
	}
	go func() {
		growStack()
		defer cancel()
		defer stopWatching()
		r.work(call)
	}()
	return r
}

// Run is Start for a caller that waits.
func (p *Prepared) Run(ctx context.Context, position, calls int) Result {
	done := make(chan struct{})
	running := p.Start(ctx, position, func(Status) { close(done) })
	<-done
	return running.Result(p, calls)
}

// Result returns the ended call's result, as one of so many calls. The call may
// have been started early, as another Prepared with the same arguments.
func (r *Running) Result(call *Prepared, calls int) Result {
	limit := r.tool.Policy.MaxResultBytes
	if !r.tool.Policy.sizeChosen {
		limit = min(limit, max(stepResultBytes/calls, smallestShare))
	}
	result := call.result(r.started, r.status, strings.ToValidUTF8(chat.Clip(r.text, limit), "\uFFFD"))
	result.Execution.Truncated = len(r.text) > limit
	result.Execution.Attempts = int(r.attempts.Load())
	result.Execution.DurationMS = Milliseconds(r.took)
	result.Panic, r.text = r.panic, "" // The whole text may be large, and the reply's other calls slow.
	return result
}

// growStack takes a new goroutine's stack to the size that tools need while it
// is empty. Growing it bit by bit under their frames costs more than a quick tool.
//
//go:noinline
func growStack() {
	var room [4 << 10]byte
	runtime.KeepAlive(&room)
}

// work holds the tool's slot until the tool has really returned, even if nobody
// waits for it any more.
func (r *Running) work(call Call) {
	if !r.tool.acquire(r.limited) {
		r.end("", errQueued, "")
		return
	}
	text, err := "", errCrashed
	defer func() {
		stack := ""
		if cause := recover(); cause != nil {
			stack = fmt.Sprintf("%T\n%s", cause, debug.Stack())
		}
		r.tool.release()
		r.end(text, err, stack)
	}()
	text, err = r.selected(r.attempt(call))
}

func (r *Running) attempt(call Call) (string, error) {
	waits := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	for {
		made := int(r.attempts.Add(1))
		text, err := r.tool.tool.Run(r.limited, call)
		if _, mayPass := deliveryOf(err); !mayPass || made > r.tool.Policy.Retries {
			return text, err
		}
		select {
		case <-time.After(waits.NextBackOff()):
		case <-r.limited.Done():
			return "", err
		}
	}
}

func (r *Running) selected(text string, err error) (string, error) {
	if err != nil || r.tool.selector == nil {
		return text, err
	}
	if text, err = applySelect(r.limited, r.tool.selector, text); err != nil && r.tool.Policy.Effect != Read {
		// The change was made, and an error would invite the model to make it again.
		return "The tool succeeded, but " + err.Error() + ".", nil
	}
	return text, err
}

// giveUp ends a call whose time is over, unless the tool does so within a moment:
// one that heeds its context knows better how far it got.
func (r *Running) giveUp() {
	const grace = 50 * time.Millisecond
	time.AfterFunc(grace, func() { r.end("", Unconfirmed(r.limited.Err()), "") })
}

func (r *Running) end(text string, err error, stack string) {
	r.ending.Do(func() {
		r.status, r.text, r.panic, r.took = OK, text, stack, time.Since(r.started)
		if err != nil {
			r.status, r.text = r.describe(err)
		}
		r.ended(r.status)
	})
}

// describe words a failure for the model.
func (r *Running) describe(err error) (Status, string) {
	policy := &r.tool.Policy
	status, what := Failed, "failed: "+err.Error()
	switch {
	case r.run.Err() != nil:
		status, what = Cancelled, "was cancelled because the run ended."
	case r.limited.Err() != nil:
		status, what = TimedOut, fmt.Sprintf("timed out after %s.", policy.Timeout)
	}
	delivery, _ := deliveryOf(err)
	switch {
	case delivery == notSent && status != Failed:
		what += " It had not started."
	case policy.Effect == Write && delivery != notSent && (delivery == unconfirmed || status != Failed):
		status, what = OutcomeUnknown, what+"\n"+UnknownOutcomeAdvice
	case status == TimedOut:
		what += " Try a smaller request or another way."
	}
	return status, "Error: " + r.tool.Spec.Name + " " + what
}

func (e *Entry) acquire(ctx context.Context) bool {
	if err := ctx.Err(); e.slots == nil || err != nil {
		return err == nil
	}
	select {
	case e.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (e *Entry) release() {
	if e.slots != nil {
		<-e.slots
	}
}
