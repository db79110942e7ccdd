package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// chatWire is chat completions.
type chatWire struct{}

func (chatWire) list() string { return `,"messages":[` }

func (chatWire) appendItems(items []string, message chat.Draft) []string {
	message.State.ProviderState = ""
	return append(items, message.Encode().JSON())
}

func (chatWire) appendTool(out []byte, tool chat.ToolSpec) []byte {
	out = appendFunction(append(out, `{"type":"function","function":{`...), tool)
	if tool.Strict {
		out = append(out, `,"strict":true`...)
	}
	return append(out, "}}"...)
}

func (chatWire) namedChoice(name string) string {
	return `{"type":"function","function":{"name":` + chat.Quote(name) + `}}`
}

func (chatWire) addParams(m *members, params chat.Params, stream bool, q quirks) {
	limit, seed := "max_tokens", "seed"
	if q.has(completionTokens) {
		limit = "max_completion_tokens"
	}
	if q.has(randomSeed) {
		seed = "random_seed"
	}
	addInt(m, limit, params.MaxTokens)
	addInt(m, seed, params.Seed)
	if len(params.Stop) > 0 {
		stops := make([]string, len(params.Stop))
		for i, stop := range params.Stop {
			stops[i] = chat.Quote(stop)
		}
		m.add("stop", jsonArray(stops))
	}
	m.add("reasoning_effort", quoteIfSet(params.ReasoningEffort))
	m.add("response_format", string(params.ResponseFormat))
	if stream && !q.has(noStreamOptions) {
		m.add("stream_options", `{"include_usage":true}`)
	}
	m.addMissing(string(params.Extra))
}

func (chatWire) readReply(a *assembly, payload string) *failure { return a.readCompletion(payload) }

func (chatWire) readEvent(a *assembly, payload string) *failure {
	a.frame = frame{}
	failed := a.readCompletion(payload)
	a.frame.learn(payload)
	return failed
}

// readCompletion reads a completion or a chunk of one.
func (a *assembly) readCompletion(payload string) *failure {
	var choices string
	failed := isArray(payload)
	for name, value := range chat.Members(payload) {
		switch name {
		case "id":
			a.id = cmp.Or(a.id, scalar(value))
		case "model":
			a.model = cmp.Or(a.model, scalar(value))
		case "choices":
			choices = value
		case "usage":
			a.readUsage(value)
		case "x_groq":
			a.readUsage(memberOf(value, "usage"))
		case "system_fingerprint":
			a.fromOllama = value == `"fp_ollama"`
		case "error":
			failed = failed || isError(value)
		case "object", "type":
			failed = failed || value == `"error"`
		}
	}
	if failed {
		return reported(payload)
	}
	if !isArray(choices) {
		return nil
	}
	for _, choice := range gjson.Parse(choices).ForEach {
		if choice.IsObject() {
			failed := a.readChoice(choice.Raw)
			a.findPromisedCalls(choices)
			return failed
		}
	}
	return nil
}

// findPromisedCalls looks in the other choices for calls that the first one
// announced but does not hold. GitHub Copilot splits a reply in that way.
func (a *assembly) findPromisedCalls(choices string) {
	if a.finish != "tool_calls" || len(a.calls.list) > 0 {
		return
	}
	for _, value := range gjson.Get(choices, "#.message.tool_calls|@flatten").ForEach {
		a.readCall(value.Raw, false)
	}
}

func isError(value string) bool { return !isBlank(value) && value != "false" && value != "{}" }

// isBreakdown reports whether a finish_reason says that the server, not the model, ended the reply.
func isBreakdown(finish string) bool {
	return strings.HasSuffix(finish, "error") || strings.Contains(finish, "malformed_function_call") ||
		finish == "abort" || finish == "insufficient_system_resource"
}

func (a *assembly) readChoice(choice string) *failure {
	var index, delta, message, finish string
	for name, value := range chat.Members(choice) {
		switch name {
		case "index":
			index = value
		case "delta":
			delta = value
		case "message":
			message = value
		case "finish_reason":
			finish = scalar(value)
		case "usage":
			a.readUsage(value)
		case "error":
			if isError(value) {
				return reported(choice)
			}
		}
	}
	if tokens(index) > 0 && a.answered {
		return nil // Another of several answers.
	}
	if finish != "" && isBreakdown(strings.ToLower(finish)) {
		return &failure{kind: brokenReply, message: "its finish_reason is " + chat.Excerpt(finish)}
	}
	a.finish = cmp.Or(finish, a.finish)
	switch {
	case isObject(message) && a.size == 0 && len(delta) <= len("null"):
		a.readMessage(message, false)
	case isObject(delta):
		a.readMessage(delta, true)
	}
	return nil
}

// extras holds the JSON of a message's members other than its content.
type extras struct {
	reasoningContent, reasoning, details, thinking, refusal, toolCalls, legacyCall, extraContent string
}

func splitMessage(message string) (content string, rest extras) {
	for name, value := range chat.Members(message) {
		if value == "null" || value == "[]" {
			continue
		}
		switch name {
		case "content":
			content = value
		case "reasoning_content":
			rest.reasoningContent = value
		case "reasoning":
			rest.reasoning = value
		case "reasoning_details":
			rest.details = value
		case "thinking_blocks":
			rest.thinking = value
		case "refusal":
			rest.refusal = value
		case "tool_calls":
			rest.toolCalls = value
		case "function_call":
			rest.legacyCall = value
		case "extra_content":
			rest.extraContent = value
		}
	}
	return content, rest
}

// readMessage reads a whole message, or with partial set a piece of one.
func (a *assembly) readMessage(message string, partial bool) {
	content, rest := splitMessage(message)
	a.answered = true
	a.size += len(rest.details) + len(rest.thinking)
	// Gateways send the same reasoning under several names, and one is enough to show.
	a.passReasoning(cmp.Or(
		a.addPiece(&a.reasoningContent, rest.reasoningContent), a.addPiece(&a.reasoning, rest.reasoning),
		a.details.addAll(rest.details, partial), a.thinking.addAll(rest.thinking, partial)))
	a.readContent(content, partial)
	a.addPiece(&a.refusal, rest.refusal)
	a.calls.spareExtra = cmp.Or(a.calls.spareExtra, storableObject(rest.extraContent))
	switch {
	case isArray(rest.toolCalls):
		for _, value := range gjson.Parse(rest.toolCalls).ForEach {
			a.readCall(value.Raw, partial)
		}
	case isObject(rest.legacyCall) && (partial || !isBlank(memberOf(rest.legacyCall, "name"))):
		a.readCall(`{"function":`+rest.legacyCall+`}`, partial)
	case partial && isString(content) && a.parts == nil && rest == extras{}:
		a.frame.text = content
	}
}

// readContent keeps the parts only from the first that is not plain text.
func (a *assembly) readContent(content string, partial bool) {
	addText := func(value string) {
		if a.parts != nil && len(value) > len(`""`) {
			a.parts.add(`{"type":"text","text":`+value+`}`, true)
		}
		a.addText(value)
	}
	if isString(content) {
		addText(content)
	}
	if !isArray(content) {
		return
	}
	for _, part := range gjson.Parse(content).ForEach {
		kind, words := scalar(memberOf(part.Raw, "type")), memberOf(part.Raw, "text")
		switch {
		case part.Type == gjson.String:
			addText(part.Raw)
		case isString(words) && (kind == "text" || kind == "output_text" || kind == ""):
			addText(words)
		case kind == "refusal":
			a.addPiece(&a.refusal, memberOf(part.Raw, "refusal"))
		case isStorablePart(part.Raw):
			if a.parts == nil && !a.content.empty() {
				a.parts.add(`{"type":"text","text":`+a.content.raw()+`}`, true)
			}
			a.size += len(part.Raw)
			a.passReasoning(scalar(a.parts.add(part.Raw, partial)))
		}
	}
}

// isStorablePart reports whether a part that is not text could be posted back.
func isStorablePart(part string) bool {
	kind, words := memberOf(part, "type"), memberOf(part, "text")
	return isString(kind) && scalar(kind) != "" && scalar(kind) != "text" && (isBlank(words) || isString(words))
}

func (a *assembly) readCall(value string, partial bool) {
	if !isObject(value) {
		return
	}
	var f fragment
	for name, inner := range chat.Members(value) {
		switch name {
		case "index":
			f.index = scalar(inner)
		case "id":
			f.id = scalar(inner)
		case "extra_content":
			f.extra = storableObject(inner)
		case "function":
			f.readFunction(inner)
		}
	}
	if partial {
		a.addFragment(f)
	} else {
		a.addCall(f)
	}
}

func (f *fragment) readFunction(function string) {
	for name, value := range chat.Members(function) {
		switch {
		case name == "name":
			f.name = scalar(value)
		case name == "arguments" && isString(value):
			f.arguments = value
		case name == "arguments" && value != "null":
			f.arguments = chat.Quote(value)
		}
	}
}

func storableObject(value string) string {
	if !isObject(value) {
		return ""
	}
	return storable(value)
}
