package registry

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"toolchat/internal/chat"
)

// stepResultBytes is what the results of one reply's calls share.
const stepResultBytes = 256 << 10

// UnknownOutcomeAdvice ends each message about a write whose end was not seen.
const UnknownOutcomeAdvice = "The outcome is unknown: the action may or may not have happened. Do not repeat it. " +
	"Check with a tool that only reads, or tell the user."

// outcome is how all attempts at a call ended.
type outcome struct {
	text  string
	err   error
	panic string
}

// Run runs the call, which is at the given position among its reply's calls, and
// returns by the tool's timeout or ctx's end even if the tool does not.
func (p *Prepared) Run(ctx context.Context, position, calls int) Result {
	started, policy := time.Now(), &p.Tool.Policy
	limited, cancel := context.WithTimeout(ctx, policy.Timeout)
	defer cancel()

	var attempts atomic.Int32
	ended := outcome{err: NotSent(errors.New("it was still waiting for its turn"))}
	if p.Tool.acquire(limited) {
		call := Call{
			Args:           p.execution.Args,
			Effect:         policy.Effect,
			IdempotencyKey: p.scope.RunID + "-" + strconv.Itoa(p.execution.Step) + "-" + strconv.Itoa(position),
			Header:         pick(p.scope.Header, p.Tool.tool.ForwardHeaders),
		}
		done := make(chan outcome, 1)
		go p.Tool.work(limited, call, &attempts, done)
		ended = await(limited, done)
	}

	status, text := p.describe(ctx, limited, ended)
	result := p.result(started, status, text)
	result.whole = text
	result.capAmong(calls)
	result.Execution.Attempts = int(attempts.Load())
	result.Execution.DurationMS = Milliseconds(time.Since(started))
	result.Panic = ended.panic
	return result
}

// Adopt returns the call's result from an earlier Run with the same arguments,
// which began before the call's id and the number of calls were known.
func (p *Prepared) Adopt(early Result, calls int) Result {
	early.Execution.ToolCallID, early.Execution.Repairs = p.execution.ToolCallID, p.execution.Repairs
	early.capAmong(calls)
	return early
}

// capAmong cuts the result's text to its share among so many calls.
func (r *Result) capAmong(calls int) {
	const smallestShare = 1 << 10
	limit := r.Tool.Policy.MaxResultBytes
	if !r.Tool.Policy.sizeChosen {
		limit = min(limit, max(stepResultBytes/calls, smallestShare))
	}
	r.Text = strings.ToValidUTF8(chat.Clip(r.whole, limit), "\uFFFD")
	r.Execution.Truncated = len(r.whole) > limit
}

func await(ctx context.Context, done <-chan outcome) outcome {
	select {
	case ended := <-done:
		return ended
	case <-ctx.Done():
	}
	// A tool that heeds its context knows better how far it got.
	const grace = 50 * time.Millisecond
	select {
	case ended := <-done:
		return ended
	case <-time.After(grace):
		return outcome{err: Unconfirmed(ctx.Err())}
	}
}

// describe words the outcome for the model.
func (p *Prepared) describe(run, limited context.Context, ended outcome) (Status, string) {
	if ended.err == nil {
		return OK, ended.text
	}
	name, policy := p.execution.Name, &p.Tool.Policy
	status, what := Failed, "failed: "+ended.err.Error()
	switch {
	case run.Err() != nil:
		status, what = Cancelled, "was cancelled because the run ended."
	case limited.Err() != nil:
		status, what = TimedOut, fmt.Sprintf("timed out after %s.", policy.Timeout)
	}
	delivery, _ := deliveryOf(ended.err)
	switch {
	case delivery == notSent && status != Failed:
		what += " It had not started."
	case policy.Effect == Write && delivery != notSent && (delivery == unconfirmed || status != Failed):
		status, what = OutcomeUnknown, what+"\n"+UnknownOutcomeAdvice
	case status == TimedOut:
		what += " Try a smaller request or another way."
	}
	return status, "Error: " + name + " " + what
}

func (e *Entry) acquire(ctx context.Context) bool {
	if e.slots == nil || ctx.Err() != nil {
		return ctx.Err() == nil
	}
	select {
	case e.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// work makes the attempts. It holds the tool's slot until the tool has really
// returned, even if nobody waits for it any more.
func (e *Entry) work(ctx context.Context, call Call, attempts *atomic.Int32, done chan<- outcome) {
	ended := outcome{err: Unconfirmed(errors.New("it crashed. Try another way, or tell the user"))}
	defer func() {
		if cause := recover(); cause != nil {
			ended.panic = fmt.Sprintf("%T\n%s", cause, debug.Stack())
		}
		if e.slots != nil {
			<-e.slots
		}
		done <- ended
	}()
	text, err := e.attempt(ctx, call, attempts)
	if err == nil && e.selector != nil {
		if text, err = applySelect(ctx, e.selector, text); err != nil && e.Policy.Effect != Read {
			// The change was made, and an error would invite the model to make it again.
			text, err = "The tool succeeded, but "+err.Error()+".", nil
		}
	}
	ended = outcome{text: text, err: err}
}

func (e *Entry) attempt(ctx context.Context, call Call, attempts *atomic.Int32) (string, error) {
	waits := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	for {
		made := int(attempts.Add(1))
		text, err := e.tool.Run(ctx, call)
		if _, mayPass := deliveryOf(err); !mayPass || made > e.Policy.Retries {
			return text, err
		}
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
			return "", err
		}
	}
}
