package toolcall

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

// conclude reports whether the latest reply, with its calls settled, ends the run.
func (l *loop) conclude(ctx context.Context) (_ Outcome, over bool) {
	turn := l.run.turn
	switch {
	case turn == nil || turn.unsettled():
		return Outcome{}, false
	case turn.Limit != "":
		output, _ := l.outputJSON(turn.text())
		return Outcome{Status: Incomplete, StopReason: turn.Limit, Output: turn.text(), OutputJSON: output}, true
	case len(turn.calls) > 0 && l.Model == nil && ctx.Err() == nil:
		return Outcome{Status: Completed, StopReason: StopAnswer}, true // An invocation.
	case len(turn.calls) > 0:
		return Outcome{}, false
	}
	return l.judgeAnswer(ctx, turn)
}

func (l *loop) judgeAnswer(ctx context.Context, turn *turn) (_ Outcome, over bool) {
	outcome := Outcome{Status: Incomplete, Output: turn.text()}
	switch {
	case turn.Finish == chat.FinishContentFilter:
		outcome.StopReason = StopContentFilter
	case turn.Refusal != "":
		outcome.StopReason, outcome.Output = StopRefusal, turn.Refusal
	case turn.Finish == chat.FinishLength:
		outcome.StopReason = StopLength
	case turn.Message == nil:
		outcome.StopReason = StopEmpty
	default:
		output, err := l.outputJSON(outcome.Output)
		switch {
		case err == nil:
			outcome.Status, outcome.StopReason, outcome.OutputJSON = Completed, StopAnswer, output
		case l.run.corrected:
			outcome.StopReason = StopInvalidOutput
		default:
			// The schema is repeated because some providers ignore response_format.
			text := fmt.Sprintf("Your answer does not fit the required format: %v.\nAnswer again with only JSON that fits this schema: %s", err, l.Output.JSON())
			l.record(ctx, Entry{Correction: new(chat.NewMessage(chat.RoleUser, text))})
			return Outcome{}, false
		}
	}
	return outcome, true
}

// outputJSON returns the answer on one line if it fits the task's schema.
func (l *loop) outputJSON(answer string) (jsontext.Value, error) {
	if l.Output == nil {
		return nil, nil
	}
	output, err := jsontext.AppendFormat(nil, answer)
	if err != nil {
		return nil, errors.New("it is not plain JSON")
	}
	if err := l.Output.Validate(string(output)); err != nil {
		return nil, err
	}
	return output, nil
}

// interrupted is the outcome of a run whose context has ended.
func interrupted(ctx context.Context) Outcome {
	cause := context.Cause(ctx)
	if known, ok := errors.AsType[*problem.Error](cause); ok {
		return failure(known)
	}
	switch {
	case errors.Is(cause, ErrSuspended):
		return Outcome{Status: Running}
	case errors.Is(cause, errDeadline):
		return Outcome{Status: Incomplete, StopReason: StopDeadline}
	}
	return Outcome{Status: Cancelled, StopReason: StopCancelled}
}

func suspended(ctx context.Context) bool {
	return ctx.Err() != nil && errors.Is(context.Cause(ctx), ErrSuspended)
}

func failure(err error) Outcome {
	return Outcome{Status: Failed, StopReason: StopError, Error: problem.From(err)}
}

func (t *turn) text() string {
	if t.Message == nil {
		return ""
	}
	return t.Message.Text()
}

func (t *turn) unsettled() bool {
	for i := range t.calls {
		if t.calls[i].result == nil {
			return true
		}
	}
	return false
}
