package provider

import (
	"cmp"
	"slices"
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
			return a.readChoice(choice.Raw)
		}
	}
	return nil
}

func isError(value string) bool { return !isBlank(value) && value != "false" && value != "{}" }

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
	if strings.EqualFold(finish, "error") || strings.Contains(strings.ToLower(finish), "malformed_function_call") {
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

// readMessage reads a whole message, or with partial set a piece of one.
func (a *assembly) readMessage(message string, partial bool) {
	a.answered = true
	var content, reasoningContent, reasoning, details, thinking, toolCalls, legacyCall, refusal string
	for name, value := range chat.Members(message) {
		switch name {
		case "content":
			content = value
		case "reasoning_content":
			reasoningContent = value
		case "reasoning":
			reasoning = value
		case "reasoning_details":
			details = value
		case "thinking_blocks":
			thinking = value
		case "tool_calls":
			toolCalls = value
		case "function_call":
			legacyCall = value
		case "refusal":
			refusal = value
		case "extra_content":
			a.calls.spareExtra = cmp.Or(a.calls.spareExtra, storableObject(value))
		}
	}
	a.addPiece(&a.refusal, refusal)
	for _, list := range []string{details, thinking} {
		if len(list) > len("null") {
			a.size += len(list)
		}
	}
	// Gateways send the same reasoning under several names, and one is enough to show.
	a.passReasoning(cmp.Or(
		a.addPiece(&a.reasoningContent, reasoningContent), a.addPiece(&a.reasoning, reasoning),
		a.details.addAll(details, partial), a.thinking.addAll(thinking, partial)))
	a.readContent(content, partial)
	if partial && isString(content) && a.parts == nil && !slices.ContainsFunc(
		[]string{reasoningContent, reasoning, details, thinking, toolCalls, legacyCall, refusal}, func(other string) bool { return !isBlank(other) },
	) {
		a.frame.text = content
	}
	if isArray(toolCalls) && toolCalls != "[]" {
		for _, value := range gjson.Parse(toolCalls).ForEach {
			a.readCall(value.Raw, partial)
		}
	} else if isObject(legacyCall) && (partial || !isBlank(memberOf(legacyCall, "name"))) {
		a.readCall(`{"function":`+legacyCall+`}`, partial)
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
