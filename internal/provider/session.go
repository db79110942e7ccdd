package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

// Session asks a model for the replies of one run. It is for one goroutine.
type Session struct {
	model *Model
	// position is that of the target in use. A run stays with its fallback.
	position int
	quirks   quirks
	history  outgoing
	trimmed  trimmed
	// warned holds the warnings that the run has had, so that each is given once.
	warned []string
	// last is the previous step's request size and prompt tokens.
	last struct{ bytes, tokens int }
}

// Session starts a run's conversation with the model.
func (m *Model) Session() *Session {
	return &Session{model: m, quirks: quirks(m.targets[0].quirks.Load())}
}

// Complete returns the model's next reply. Its error is a *problem.Error, or
// ctx's if that has ended.
func (s *Session) Complete(ctx context.Context, request *chat.Request) (*chat.Reply, error) {
	if count := len(request.Tools.Specs); count > chat.MaxTools {
		return nil, problem.Invalid("tools", "selects %d tools, and providers accept at most %d; name fewer", count, chat.MaxTools)
	}
	var warnings []string
	for {
		st := step{Session: s, to: s.model.targets[s.position], request: request, hasFallback: s.position+1 < len(s.model.targets)}
		reply, failed := st.run(ctx)
		switch {
		case failed == nil:
			reply.Model, reply.Warnings = st.to.name, s.unheard(append(warnings, reply.Warnings...))
			return reply, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !st.hasFallback || st.spoke || failed.kind == rejected:
			return nil, st.to.upstream.problem(failed, st.to)
		}
		next := s.model.targets[s.position+1]
		warnings = append(warnings, fmt.Sprintf("Model %q failed (%s), so the run went on with %q.", st.to.name, failed.code(), next.name))
		*s = Session{model: s.model, position: s.position + 1, quirks: quirks(next.quirks.Load()), warned: s.warned}
	}
}

func (s *Session) unheard(warnings []string) []string {
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return slices.Contains(s.warned, warning) })
	s.warned = append(s.warned, warnings...)
	return warnings
}

// step is the effort to get one reply from one target.
type step struct {
	*Session
	to          *target
	request     *chat.Request
	hasFallback bool
	// spoke is set once output has reached the client, after which nothing is tried again.
	spoke    bool
	remedies remedies
	shrinks  int
}

func (st *step) run(ctx context.Context) (*chat.Reply, *failure) {
	retries := retrier{left: st.to.upstream.retries}
	var discarded chat.Usage
	for {
		content, warnings := st.compose(st.quirks)
		x, failed := st.attempt(ctx, content)
		st.spoke = x.passed > 0
		if failed == nil {
			reply := x.reply()
			if st.insist(x, reply) {
				discarded.Add(reply.Usage)
				continue
			}
			st.remedies.teach(st.to, st.quirks)
			reply.Warnings = slices.Concat(warnings, st.remedies.warnings, st.trimmed.warnings(), st.inspect(reply, content.size))
			reply.Usage.Add(discarded)
			return reply, nil
		}
		if st.spoke || ctx.Err() != nil || !st.mend(failed, content) && !retries.wait(ctx, failed, st.hasFallback) {
			return nil, st.remedies.blame(failed)
		}
	}
}

func (st *step) compose(q quirks) (*body, []string) {
	st.history.update(st.to.upstream.wire, q, st.model.system, st.trimmed.view(st.request.Messages))
	return compose(st.to, q, &st.history, st.request)
}

// mend changes the request so that it may pass, and reports whether it could.
func (st *step) mend(failed *failure, refused *body) bool {
	switch {
	case failed.known != nil:
		return false
	case failed.kind == overflow:
		st.shrinks++
		st.history = outgoing{}
		return st.shrinks <= maxShrinks && st.trimmed.shrink(st.request.Messages)
	}
	// Local servers report what their chat template refuses as a 500.
	return (failed.kind == rejected || failed.kind == serverError) && st.remedy(failed, refused)
}

// attempt makes one HTTP request, under the observer's eye.
func (st *step) attempt(ctx context.Context, content *body) (*exchange, *failure) {
	up := st.to.upstream
	x := &exchange{up: up, assembly: assembly{stream: st.request.Stream, tools: st.request.Tools}}
	if up.observer == nil {
		return x, x.run(ctx, content)
	}
	ctx, end := up.observer.ModelCall(ctx, Call{
		Provider: up.name, Profile: up.profile.name, Model: st.to.model, Label: st.to.label(), Stream: x.stream != nil,
	})
	if x.stream != nil {
		x.started = time.Now()
	}
	failed := x.run(ctx, content)
	outcome := Outcome{
		Usage: x.usage, FirstChunk: x.firstChunk,
		ResponseID: chat.Excerpt(x.id), ResponseModel: chat.Excerpt(x.model), FinishReason: chat.Excerpt(x.finish),
	}
	if outcome.Cancelled = failed != nil && ctx.Err() != nil; failed != nil && !outcome.Cancelled {
		outcome.Code = failed.code()
	}
	end(outcome)
	return x, failed
}
