package api

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolchat/internal/chat"
	"toolchat/internal/plan"
	"toolchat/internal/problem"
)

const (
	maxLabelLength = 256
	maxGlobs       = 256
	maxGlobLength  = 128
)

// checkRequest applies the bounds that the contract states.
func checkRequest(request *plan.Request) error {
	params := &request.Params
	if len(request.Tools) > maxGlobs {
		return problem.Invalid("tools", "may have at most %d entries; use globs", maxGlobs)
	}
	for i, glob := range request.Tools {
		if len(glob) > maxGlobLength {
			return problem.Invalid(fmt.Sprintf("tools[%d]", i), "is longer than any tool's name")
		}
	}
	return cmp.Or(
		checkLabel("model", request.Model),
		checkLabel("user", request.User),
		checkLabel("conversation", request.Conversation),
		checkLabel("reasoning_effort", params.ReasoningEffort),
		checkRange("temperature", params.Temperature, 2),
		checkRange("top_p", params.TopP, 1),
		checkPositive("max_tokens", params.MaxTokens),
	)
}

// checkLabel checks a short text that ends up in logs and database keys.
func checkLabel(field, text string) error {
	if utf8.RuneCountInString(text) > maxLabelLength || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return problem.Invalid(field, "may have at most %d characters, and no control characters", maxLabelLength)
	}
	return nil
}

func checkRange(field string, value *float64, most float64) error {
	if value != nil && (*value < 0 || *value > most) {
		return problem.Invalid(field, "must be from 0 to %g", most)
	}
	return nil
}

func checkPositive(field string, value *int) error {
	if value != nil && *value < 1 {
		return problem.Invalid(field, "must be 1 or more")
	}
	return nil
}

// checkTranscript checks messages that are a whole transcript.
func checkTranscript(messages []chat.Message) error {
	if fault := chat.Validate(messages); fault != nil {
		return problem.Invalid("messages"+fault.Field, "%s", fault.Reason)
	}
	return nil
}

func checkNotEmpty(messages []chat.Message) error {
	if len(messages) == 0 {
		return problem.Invalid("messages", "is required, with at least one message")
	}
	return nil
}
