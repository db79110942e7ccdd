package provider

import (
	"slices"
	"strings"

	"toolchat/internal/chat"
)

// A reply may be well-formed and still show that its server is set up wrongly.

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
	// The loop itself warns of a forced reply that has no call at all.
	if choice.Name != "" && len(reply.Message.ToolCalls) > 0 && !obeys(reply, choice) {
		warnings = append(warnings, "The provider ignored tool_choice: the model called another tool than the one that was forced.")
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
