package provider

import (
	"regexp"
	"strings"
)

// remedy is a change to the request that answers one kind of refusal.
type remedy struct {
	// The refusal must match both patterns, in lower case.
	topic, complaint string
	set, clear       quirks
	// only, if not nil, is the one wire that the remedy is for.
	only wire
	// passing marks a fault that may lie with this run, and says nothing of the next.
	passing bool
	warning string
}

// What refusals say, and about what.
const (
	unwanted = `extra[_ ](forbidden|input|field)|not (permitted|allowed|supported|expected|accepted|recogni)|unsupported|forbidden|` +
		`unknown|unrecogni[sz]ed|unexpected|additional propert|(does not|doesn't|do not) (support|accept|allow)|cannot find field|must not|deprecated`
	wanted    = `missing|absent|\black|\bneed|require[ds]|must be (passed|sent|provided|present|included)|must (have|include|contain)|empty`
	stale     = `invalid|not valid|corrupt|could not be|not found|duplicate|without its required`
	malformed = `long|length|pattern|character|invalid|format|at most|must match|constraint|alphanumeric|\.id\b`
	callID    = `call[_ ]?id|tool_?use[_.]?id|\bids?\b.{0,40}\b(tool|call)|\b(tool|call).{0,20}\bids?\b`
	schemas   = `schema|function_?declarations|\.parameters|\$ref|additionalproperties`

	staleWarning = "The provider refused the reasoning that the conversation holds, so it was left out of what the model saw."
)

// remedyTable is tried in order. A remedy that would not change the request is skipped.
var remedyTable = []remedy{
	{topic: `max_tokens`, complaint: unwanted + `|instead|use .?max_completion_tokens`, set: completionTokens},
	{topic: `max_completion_tokens`, complaint: unwanted + `|instead|use .?max_tokens`, clear: completionTokens},
	{topic: `reasoning[_ ]effort|tools.{0,40}\breasoning\b`, set: noEffortWithTools, only: chatWire{}},
	{topic: `temperature|top_p`, complaint: unwanted, set: noEffortWithSampler, only: responsesWire{}},
	{topic: `stream_options|include_usage`, set: noStreamOptions},
	{topic: `\bseed\b`, complaint: `extra_forbidden|extra inputs|random_seed`, set: randomSeed},
	{topic: `\binclude\b|encrypted content is not supported`, complaint: unwanted, set: noInclude},

	{topic: `reasoning_content`, complaint: unwanted, set: dropReasoningContent, clear: padReasoning | padReasoningSpace},
	{topic: `reasoning_content`, complaint: wanted, set: padReasoning, clear: dropReasoningContent},
	{topic: `reasoning_content`, complaint: wanted, set: padReasoning | padReasoningSpace, clear: dropReasoningContent},
	{topic: `reasoning_content`, set: dropReasoningContent, clear: padReasoning | padReasoningSpace},
	{topic: `\breasoning\b`, complaint: unwanted, set: dropReasoning},
	{topic: `reasoning_details`, complaint: unwanted, set: dropReasoningDetails},
	{topic: `thinking_blocks`, complaint: unwanted, set: dropThinkingBlocks},
	{topic: `\brefusal\b`, complaint: unwanted, set: dropRefusal},
	{topic: `extra_content`, complaint: unwanted, set: dropExtraContent, clear: signCalls},
	{topic: `thought[_ ]?signature`, set: signCalls, clear: dropExtraContent},
	// A gateway may have moved the model to a server that wants what the last one refused.
	{topic: `reasoning[_ ]details|thinking`, complaint: wanted + `|\bexpected`, clear: dropReasoningDetails | dropThinkingBlocks},
	{topic: `signature`, complaint: stale, set: dropReasoningDetails | dropThinkingBlocks | dropExtraContent, passing: true, warning: staleWarning},
	{topic: `encrypted|\bitem\b`, complaint: stale, set: dropReasoningItems, passing: true, warning: staleWarning},

	{topic: callID, complaint: `\b(9|nine)\b[^\].]|of 9\b|\{9\}`, set: nineCharacterIDs},
	{topic: callID, complaint: malformed, set: shortIDs},
	{topic: callID, complaint: malformed, set: nineCharacterIDs},
	{topic: `\buser\b.{0,60}(after|follow).{0,40}\btool\b|\btool\b.{0,60}followed by|message_order|must alternate`, set: bridgeToUser},
	{topic: `developer`, set: noDeveloperRole},
	{topic: `\bsystem\b`, complaint: `beginning|first|only one|multiple|alternate|after role`, set: oneSystemMessage | noDeveloperRole},
	{topic: `\bcontent\b`, complaint: `null|nil|none|string|missing|required`, set: emptyContent, clear: absentContent},
	{topic: `\bcontent\b`, complaint: `null|empty|blank|too short|at least`, set: absentContent, clear: emptyContent},
	{topic: `\bcontent\b|thinking`, complaint: unwanted + `|string|invalid.{0,20} (value|type)|supported values|expected tags`, set: textContent},

	{topic: `description`, complaint: `long|length|1024`, set: shortDescriptions},
	{topic: schemas, complaint: `top.level`, set: flatSchemaRoot},
	{topic: schemas, complaint: unwanted + `|invalid value at`, set: plainSchemas},
	{topic: `schema for (function|tool)|\.parameters`, set: plainSchemas, passing: true},
	{topic: `toolconfig|\btools\b`, complaint: `must be (defined|provided|specified)|without .?tools|tools.{0,20} (is|are) required`, set: toolsWithHistory},
	{topic: `tool[_ ]choice`, complaint: unwanted + `|string|invalid (tool|value|type)`, set: forceByNarrowing},
	{topic: `tool[_ ]choice|force[ds] tool`, complaint: unwanted + `|may not|not compatible|incompatible`, set: cannotForce, passing: true},

	// Mistral does not always say which member it means.
	{topic: `^[^.]*extra[_ ](forbidden|inputs)[^.]*\.?$`, set: dropState | noStreamOptions, clear: padReasoning | signCalls | completionTokens},
}

// remedyPatterns holds the compiled topic and complaint of each remedy.
var remedyPatterns = func() (compiled [][2]*regexp.Regexp) {
	for _, r := range remedyTable {
		compiled = append(compiled, [2]*regexp.Regexp{regexp.MustCompile(r.topic), regexp.MustCompile(r.complaint)})
	}
	return compiled
}()

// remedies records what has been tried for one reply.
type remedies struct {
	// tried has a bit for each entry of the table.
	tried uint64
	// lasting holds the quirks whose new values are worth remembering.
	lasting  quirks
	warnings []string
	// beforeEffort is the refusal that made us turn reasoning off.
	beforeEffort *failure
}

// remedy applies the first remedy that fits the refusal, and reports whether there was one.
func (st *step) remedy(failed *failure, refused *body) bool {
	for i, r := range remedyTable {
		if st.remedies.tried&(1<<i) != 0 || r.only != nil && r.only != st.to.upstream.wire ||
			!remedyPatterns[i][0].MatchString(failed.clues) || !remedyPatterns[i][1].MatchString(failed.clues) {
			continue
		}
		changed := st.quirks&^r.clear | r.set
		if mended, _ := st.compose(changed); mended.equal(refused) {
			continue
		}
		st.remedies.tried |= 1 << i
		if !r.passing {
			st.remedies.lasting |= changed ^ st.quirks
		}
		if r.warning != "" {
			st.remedies.warnings = append(st.remedies.warnings, r.warning)
		}
		if r.set.has(noEffortWithTools | noEffortWithSampler) {
			st.remedies.beforeEffort = failed
		}
		st.quirks = changed
		return true
	}
	return false
}

// teach lets later runs start with what has just worked. Nothing is learned from
// a request that failed, so a bad request cannot spoil those of others.
func (r *remedies) teach(to *target, working quirks) {
	if r.lasting != 0 {
		to.quirks.And(^uint32(r.lasting &^ working))
		to.quirks.Or(uint32(r.lasting & working))
	}
}

// blame returns the failure to report: not one about an effort that the client never set.
func (r *remedies) blame(last *failure) *failure {
	if r.beforeEffort != nil && last.kind == rejected && strings.Contains(last.clues, "effort") {
		return r.beforeEffort
	}
	return last
}
