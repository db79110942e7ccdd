package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"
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

// insist reports whether to ask again because the server ignored the tool
// choice, and there is another way to put it.
func (st *step) insist(x *exchange, reply *chat.Reply) bool {
	choice, before := st.request.ToolChoice, st.quirks
	if x.fromOllama && !before.has(forbidByHiding) {
		st.quirks |= ollamaQuirks
		st.to.quirks.Or(uint32(ollamaQuirks))
	}
	if choice.Name != "" && !obeys(reply, choice) && !before.has(forceByNarrowing|cannotForce) {
		st.quirks |= forceByNarrowing
		st.remedies.lasting |= forceByNarrowing
	}
	if obeys(reply, choice) {
		return false
	}
	again := !st.spoke && st.quirks != before && (choice.Name != "" || choice.Mode == chat.ChoiceNone)
	if !again && !st.spoke {
		st.remedies.lasting &^= forceByNarrowing // It did not help.
	}
	return again
}

func obeys(reply *chat.Reply, choice chat.ToolChoice) bool {
	calls := reply.Message.ToolCalls
	switch {
	case choice.Mode == chat.ChoiceAuto || reply.Finish != chat.FinishNormal || reply.Message.Refusal != "":
		return true
	case choice.Mode == chat.ChoiceNone:
		return len(calls) == 0
	}
	return slices.ContainsFunc(calls, func(call chat.ToolCall) bool { return strings.HasPrefix(call.Name, choice.Name) })
}

// callMarkup is how models write a call, which their server should have parsed.
var callMarkup = []string{"<tool_call>", "<function=", "<|python_tag|>", "<|tool_call", "<｜tool▁call", "[TOOL_CALLS]", "<invoke name="}

// inspect returns warnings about a reply to a request of the given size.
func (st *step) inspect(reply *chat.Reply, size int) (warnings []string) {
	choice, tokens := st.request.ToolChoice, reply.Usage.PromptTokens
	if choice.Mode == chat.ChoiceRequired && !obeys(reply, choice) && !st.quirks.has(cannotForce) {
		warnings = append(warnings, "The provider ignored tool_choice: the model did not make the call that was forced.")
	}
	if len(reply.Message.ToolCalls) == 0 && len(st.request.Tools.Specs) > 0 && holdsCall(&reply.Message, st.request.Tools) {
		warnings = append(warnings, "The model seems to have written a tool call as text, which was not run. "+
			"Check the server's tool parser: --jinja for llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM.")
	}
	// Some leave cached tokens out of the count, and some the tools under "none".
	if tokens > 0 && tokens < st.last.tokens && size > st.last.bytes && reply.Usage.CachedTokens == 0 && choice.Mode != chat.ChoiceNone {
		warnings = append(warnings, "The provider counted fewer prompt tokens for a longer conversation, so it may be dropping input. "+
			"Raise its context size: OLLAMA_CONTEXT_LENGTH for Ollama.")
	}
	st.last.bytes, st.last.tokens = size, tokens
	return warnings
}

func holdsCall(message *chat.Draft, tools *chat.ToolList) bool {
	for _, encoded := range []string{message.Content, message.State.ReasoningContent, message.State.Reasoning} {
		if !strings.ContainsAny(encoded, "<[{") && !strings.Contains(encoded, `\u003`) {
			continue
		}
		written := scalar(encoded)
		if slices.ContainsFunc(callMarkup, func(markup string) bool { return strings.Contains(written, markup) }) {
			return true
		}
		bare := strings.Trim(strings.TrimPrefix(strings.TrimSpace(written), "```json"), "`[] \n")
		if isObject(bare) && isValid(bare) && offers(tools, scalar(memberOf(bare, "name"))) {
			return true
		}
	}
	return false
}
