package provider

import (
	"cmp"
	"strconv"
	"strings"

	"toolchat/internal/chat"
)

// assembly builds one reply from what a provider sends, whole or in pieces.
type assembly struct {
	// stream may be nil.
	stream chat.Stream
	tools  *chat.ToolList

	content, refusal            text
	reasoningContent, reasoning text
	parts, details, thinking    blocks
	calls                       calls
	// output holds the finished items of a reply over the Responses API.
	output []string
	// These are set if the next such item's text has already come in pieces.
	messageStreamed, reasoningStreamed bool

	id, model, finish string
	usage             chat.Usage
	fromOllama        bool

	// size counts the bytes that are kept, and passed the pieces given to stream.
	size, passed int
	// answered is set once a message was seen, and done at the end-of-stream mark.
	answered, done bool
	frame          frame
}

func (a *assembly) addText(value string) {
	if delta := a.addPiece(&a.content, value); delta != "" {
		a.passed++
		a.stream.Text(delta)
	}
}

func (a *assembly) passReasoning(delta string) {
	if delta != "" && a.stream != nil {
		a.passed++
		a.stream.Reasoning(delta)
	}
}

// addPiece adds value if it is a string, and returns what is new for the stream.
func (a *assembly) addPiece(to *text, value string) string {
	if !isString(value) {
		return ""
	}
	a.size += len(value) - len(`""`)
	if a.stream == nil {
		to.add(value)
		return ""
	}
	return to.addLive(value)
}

// readUsage replaces the usage, since some providers repeat a running total.
func (a *assembly) readUsage(value string) {
	if !isObject(value) {
		return
	}
	var usage chat.Usage
	for name, count := range chat.Members(value) {
		switch name {
		case "prompt_tokens", "input_tokens":
			usage.PromptTokens = max(usage.PromptTokens, tokens(count))
		case "completion_tokens", "output_tokens":
			usage.CompletionTokens = max(usage.CompletionTokens, tokens(count))
		case "total_tokens":
			usage.TotalTokens = tokens(count)
		case "prompt_cache_hit_tokens", "cached_tokens":
			usage.CachedTokens = max(usage.CachedTokens, tokens(count))
		case "prompt_tokens_details", "input_tokens_details":
			usage.CachedTokens = max(usage.CachedTokens, tokens(memberOf(count, "cached_tokens")))
		}
	}
	usage.TotalTokens = max(usage.TotalTokens, usage.PromptTokens+usage.CompletionTokens)
	if usage.TotalTokens > 0 {
		a.usage = usage
	}
}

// tokens reads a count, and bounds it so that no sum overflows or goes down.
func tokens(value string) int {
	whole, _, _ := strings.Cut(scalar(value), ".")
	if whole == "" {
		return 0
	}
	count, _ := strconv.ParseInt(whole, 10, 32) // Out of range gives the bound, and nonsense 0.
	return max(int(count), 0)
}

// reply returns what has been assembled.
func (a *assembly) reply() *chat.Reply {
	if a.content.held != "" {
		a.stream.Text(unescape(a.content.held))
	}
	message := chat.Draft{
		Role:      chat.RoleAssistant,
		Content:   cmp.Or(a.content.json(), `""`),
		Refusal:   a.refusal.String(),
		ToolCalls: a.calls.finished(),
		State: chat.State{
			ReasoningContent: a.reasoningContent.json(),
			Reasoning:        a.reasoning.json(),
			ReasoningDetails: a.details.json(),
			ThinkingBlocks:   a.thinking.json(),
			ProviderState:    saveItems(a.output),
		},
	}
	if parts := a.parts.json(); parts != "" {
		message.Content = parts
	} else if a.content.empty() && len(message.ToolCalls) > 0 {
		message.Content = "null"
	}
	reply := &chat.Reply{Message: message, Usage: a.usage}
	switch strings.ToLower(a.finish) {
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		reply.Finish = chat.FinishLength
	case "content_filter", "safety", "recitation", "prohibited_content", "refusal":
		reply.Finish = chat.FinishContentFilter
	}
	return reply
}
