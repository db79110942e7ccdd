package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// reported reads an error that came within a 200.
func reported(payload string) *failure { return refusal(0, nil, payload) }

// refusal reads an error response. If status is 0, the body's own code decides.
func refusal(status int, header http.Header, text string) *failure {
	f := &failure{status: status, retryAfter: retryAfter(header), shouldRetry: header.Get("X-Should-Retry")}
	text = strings.TrimSpace(text)
	if isValid(text) {
		var messages, labels []string
		f.gather(gjson.Parse(text), &messages, &labels)
		f.message = strings.Join(slices.Compact(messages), "; ")
		f.clues = strings.Join(append(labels, f.message), " ")
	} else if !strings.HasPrefix(text, "<") { // A proxy's page says no more than its status.
		f.message, f.clues = text, text
	}
	f.clues = strings.ToLower(chat.Clip(f.clues, 8*maxQuoteBytes))
	f.kind = classify(f.status, f.clues)
	return f
}

// gather collects what an error says, in any of the shapes that providers use.
// It skips the members in which they echo the request or the model's output.
func (f *failure) gather(value gjson.Result, messages, labels *[]string) {
	if value.Type == gjson.String && value.Str != "" {
		*messages = append(*messages, value.Str)
	}
	if value.Type != gjson.JSON {
		return
	}
	for key, inner := range value.ForEach {
		switch key.Str {
		case "", "error", "errors", "message", "detail", "details", "violations", "msg", "metadata", "raw":
			f.gather(inner, messages, labels)
		case "loc":
			var path []string
			for _, step := range inner.Array() {
				path = append(path, step.String())
			}
			*messages = append(*messages, "at "+strings.Join(path, "."))
		case "param":
			f.param = cmp.Or(f.param, inner.Str)
			*labels = append(*labels, inner.Str)
		case "retryDelay":
			if delay, err := time.ParseDuration(inner.Str); err == nil && delay > 0 {
				f.retryAfter = cmp.Or(f.retryAfter, min(delay, longestRetryAfter))
			}
		case "code", "type", "status", "status_code", "quotaId":
			if number := int(inner.Int()); f.status == 0 && number >= 400 && number < 600 {
				f.status = number
			}
			*labels = append(*labels, inner.Str)
		}
	}
}

// anyOf matches any of the patterns.
func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var (
	quotaClues = anyOf(
		`insufficient[_ ](quota|balance|credit|funds)`, `credit[_ ]balance`, `\b(out of|no|enough) credits?\b`,
		`spend(ing)?[_ ]limit`, `usage_limit_exceeded`, `billing_(hard_limit|not_active)`, `exceeded_current_quota`,
		`(requests|tokens)\w*perday`, // The name of a Google quota.
	)
	overflowClues = anyOf(
		`context[_ ](length|size|window|limit)`, `maximum (prompt|input|model) length`, `range of input length`,
		`\b(context|prompt|input|conversation|history|messages?|request|payload)([_ ](is|are|was|size|body|entity))*[_ ]too[_ ](long|large|big)`,
		`\b(context|prompt|input|conversation|history)( (length|size|tokens|the))* (exceed|overflow)`,
		`too many (input )?tokens`, `token count.* exceeds`, `\btokens exceeds? the`, `\d tokens\b.{0,20}\b(limit|maximum)`,
		`token limit exceeded`, `exceeded model token limit`, `reduce the length of the messages`,
		`\.(content|output)': string too long`,
		`\+ .?max_new_tokens`, `max_tokens must be at least 1, got -`, // No room is left for the reply.
	)
	keyClues   = anyOf(`(invalid|incorrect)[_ ](x-)?api[_ -]key`, `api[_ ]key[_ ](not valid|invalid|expired)`, `authentication_error`)
	modelClues = anyOf(
		`model_not_found`, `deploymentnotfound`, `model_decommissioned`, `(invalid|unknown)[_ ]model\b`,
		`not a valid model`, `\bmodel\b.{0,300}(not found|not exist)`,
	)
	busyClues = anyOf(`rate[_ ]limit`, `overloaded`, `slow_down`, `resource_exhausted`)
)

func isQuotaSpent(clues string) bool {
	// Google words its limit for one minute as OpenAI does an empty account.
	return quotaClues.MatchString(clues) ||
		strings.Contains(clues, "exceeded your current quota") && !busyClues.MatchString(clues) && !strings.Contains(clues, "retry in")
}

func classify(status int, clues string) failureKind {
	switch {
	case status == http.StatusPaymentRequired || isQuotaSpent(clues):
		return outOfQuota
	case status == http.StatusUnauthorized || status == http.StatusForbidden || keyClues.MatchString(clues):
		return unauthorized
	case status == http.StatusTooManyRequests && strings.Contains(clues, "request too large"):
		return overflow // It is more than a whole minute's tokens, so no wait helps.
	case slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, 529}, status):
		return busy
	case status == http.StatusRequestEntityTooLarge || overflowClues.MatchString(clues):
		return overflow
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return silent
	case strings.Contains(clues, "tool_use_failed") || strings.Contains(clues, "output_parse_failed"):
		return badSample
	case status >= http.StatusInternalServerError || status == http.StatusConflict:
		return serverError
	case modelClues.MatchString(clues):
		return noSuchModel
	}
	return classifyRest(status, clues)
}

func classifyRest(status int, clues string) failureKind {
	switch {
	case status == 0 && busyClues.MatchString(clues):
		return busy
	case status == 0 && !strings.Contains(clues, "invalid_"):
		return serverError
	case status == http.StatusNotFound && strings.Contains(clues, "item with id"):
		return rejected
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		return misaddressed
	}
	return rejected
}
