package provider

import (
	"regexp"
	"strings"
)

// remedy is a change to the request that answers one kind of refusal.
type remedy struct {
	// The refusal must match both patterns.
	topic, complaint *regexp.Regexp
	set, clear       quirks
	// passing marks a fault of this conversation, which says nothing of the next.
	passing bool
}

var (
	unwanted = regexp.MustCompile(`extra[_ ](forbidden|input|field)|not (permitted|allowed|supported|expected|accepted|recogni)|unsupported|` +
		`unknown|unrecogni[sz]ed|unexpected|additional propert|(does not|doesn't|do not) (support|accept|allow)|cannot find field|must not|forbidden`)
	wanted   = regexp.MustCompile(`missing|required|requires|must be (passed|sent|provided|present|included)|must (have|include|contain)|empty`)
	stale    = regexp.MustCompile(`invalid|not valid|corrupt|could not be|not found|duplicate|without its required`)
	anything = regexp.MustCompile(``)
	topic    = regexp.MustCompile
)

// remedyTable is tried in order. A remedy that would not change the request is skipped.
var remedyTable = []remedy{
	{topic: topic(`max_tokens`), complaint: topic(unwanted.String() + `|use .?max_completion_tokens`), set: completionTokens},
	{topic: topic(`max_completion_tokens`), complaint: topic(unwanted.String() + `|use .?max_tokens`), clear: completionTokens},
	{topic: topic(`reasoning_effort`), complaint: topic(`tools|responses|none`), set: noEffortWithTools},
	{topic: topic(`^reasoning_effort | reasoning_effort `), complaint: anything, set: noEffortWithTools},
	{topic: topic(`temperature|top_p`), complaint: unwanted, set: noEffortWithSampler},
	{topic: topic(`stream_options|include_usage`), complaint: anything, set: noStreamOptions},
	{topic: topic(`\bseed\b`), complaint: topic(`extra_forbidden|extra inputs|random_seed`), set: randomSeed},
	{topic: topic(`\binclude\b|encrypted content is not supported`), complaint: unwanted, set: noInclude},

	{topic: topic(`reasoning_content`), complaint: unwanted, set: dropReasoningContent, clear: padReasoning | padReasoningSpace},
	{topic: topic(`reasoning_content`), complaint: wanted, set: padReasoning, clear: dropReasoningContent},
	{topic: topic(`reasoning_content`), complaint: wanted, set: padReasoning | padReasoningSpace, clear: dropReasoningContent},
	{topic: topic(`reasoning_content`), complaint: anything, set: dropReasoningContent, clear: padReasoning | padReasoningSpace},
	{topic: topic(`\breasoning\b`), complaint: unwanted, set: dropReasoning},
	{topic: topic(`reasoning_details`), complaint: unwanted, set: dropReasoningDetails},
	{topic: topic(`thinking_blocks`), complaint: unwanted, set: dropThinkingBlocks},
	{topic: topic(`extra_content`), complaint: unwanted, set: dropExtraContent, clear: signCalls},
	{topic: topic(`thought[_ ]?signature`), complaint: anything, set: signCalls, clear: dropExtraContent},
	{topic: topic(`signature`), complaint: stale, set: dropReasoningDetails | dropThinkingBlocks | dropExtraContent, passing: true},
	{topic: topic(`encrypted|\bitem\b`), complaint: stale, set: dropReasoningItems, passing: true},

	{topic: idTopic, complaint: topic(`\b(9|nine)\b[^\]]|\{9\}`), set: nineCharacterIDs},
	{topic: idTopic, complaint: topic(`long|length|pattern|character|invalid|format|match`), set: shortIDs},
	{topic: idTopic, complaint: topic(`long|length|pattern|character|invalid|format|match`), set: nineCharacterIDs},
	{topic: topic(`\buser\b.{0,60}(after|follow).{0,40}\btool\b|\btool\b.{0,60}followed by`), complaint: anything, set: bridgeToUser},
	{topic: topic(`developer`), complaint: anything, set: noDeveloperRole},
	{topic: topic(`\bsystem\b`), complaint: topic(`beginning|first|only one|multiple|alternate|after role`), set: oneSystemMessage | noDeveloperRole},
	{topic: contentTopic, complaint: topic(`null|none|string|missing|required`), set: emptyContent, clear: absentContent},
	{topic: contentTopic, complaint: topic(`null|empty|too short|at least`), set: absentContent, clear: emptyContent},
	{topic: topic(`\bcontent\b|thinking`), complaint: topic(unwanted.String() + `|string|invalid value|supported values`), set: textContent},

	{topic: topic(`description`), complaint: topic(`long|length|1024`), set: shortDescriptions},
	{topic: topic(`schema|function_?declarations|\.parameters|\$ref|additionalproperties`), complaint: topic(unwanted.String() + `|invalid value at`), set: plainSchemas},
	{topic: topic(`tool[_ ]choice`), complaint: topic(unwanted.String() + `|string|invalid (tool|value|type)`), set: forceByNarrowing},
	{topic: topic(`tool[_ ]choice|forced tool|forces tool`), complaint: topic(unwanted.String() + `|may not|not compatible|incompatible`), set: cannotForce},

	// Mistral does not always say which member it means.
	{topic: topic(`^[^.]*extra_forbidden[^.]*$`), complaint: anything, set: dropState | noStreamOptions, clear: padReasoning | signCalls | completionTokens},
}

var (
	idTopic      = topic(`call[_ ]?id|tool_use(_|\.)id|tool_calls\W+\d+\W+id\b|\bids?\b.{0,40}\b(tool|call)|\b(tool|call).{0,20}\bids?\b`)
	contentTopic = topic(`\bcontent\b`)
)

// remedies records what has been tried for one reply.
type remedies struct {
	// tried has a bit for each entry of the table.
	tried uint64
	// lasting holds the quirks whose new values are worth remembering.
	lasting quirks
	// beforeEffort is the refusal that made us turn reasoning off.
	beforeEffort *failure
}

// remedy applies the first remedy that fits the refusal, and reports whether there was one.
func (st *step) remedy(failed *failure, refused *body) bool {
	_, responses := st.to.upstream.wire.(responsesWire)
	for i, r := range remedyTable {
		if st.remedies.tried&(1<<i) != 0 || !r.topic.MatchString(failed.clues) || !r.complaint.MatchString(failed.clues) {
			continue
		}
		if r.set == noEffortWithSampler && !responses || r.set == noEffortWithTools && responses {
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
