package provider

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

const (
	// foreignSignature is what Gemini accepts on a call that it did not make.
	foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
	bridgeText       = "I have the results."
	maxIDLength      = 40
	fixedIDLength    = 9

	// assistantQuirks can change an assistant message that has no state.
	assistantQuirks = padReasoning | signCalls | emptyContent | absentContent | dropRefusal
	// historyQuirks are those that the outgoing copy depends on.
	historyQuirks = dropState | dropReasoningItems | assistantQuirks | padReasoningSpace | shortIDs | nineCharacterIDs |
		textContent | bridgeToUser | noDeveloperRole | oneSystemMessage
)

// outgoing is the copy of a transcript that one provider gets. It grows with
// the transcript, and shares the bytes of every message that it need not change.
type outgoing struct {
	wire   wire
	quirks quirks
	items  []string
	bytes  int

	// taken counts the transcript's messages in items, and last is the last of them.
	taken    int
	last     chat.Message
	ids      chat.IDs
	lastRole chat.Role
	// demoted is set if a system message had to become a user message.
	demoted bool
}

// update brings the copy up to date with system and messages.
func (o *outgoing) update(over wire, q quirks, system, messages []chat.Message) {
	q &= historyQuirks
	grown := o.taken > 0 && o.taken <= len(messages) && messages[o.taken-1].JSON() == o.last.JSON()
	if !grown || o.wire != over || o.quirks != q {
		const room = 8 // For the first few steps.
		*o = outgoing{wire: over, quirks: q, items: make([]string, 0, len(system)+len(messages)+room)}
		o.start(system, messages)
	}
	for o.taken < len(messages) {
		o.taken += o.addRound(messages[o.taken:])
	}
	if o.taken > 0 {
		o.last = messages[o.taken-1]
	}
}

// start adds the system prompt, joined with the client's where only one is allowed.
func (o *outgoing) start(system, messages []chat.Message) {
	for o.quirks.has(oneSystemMessage) && o.taken < len(messages) && isInstruction(messages[o.taken]) {
		system = append(slices.Clip(system), messages[o.taken])
		o.taken++
	}
	if len(system) > 1 {
		var prompts []string
		for _, message := range system {
			prompts = append(prompts, message.Text())
		}
		system = []chat.Message{chat.NewMessage(chat.RoleSystem, strings.Join(prompts, "\n\n"))}
	}
	for i := range system {
		o.add(&system[i], nil)
	}
}

// addRound adds the first message and its calls' results, in the calls' order,
// and returns how many messages that took.
func (o *outgoing) addRound(messages []chat.Message) int {
	asker := &messages[0]
	if asker.Role == chat.RoleUser && o.lastRole == chat.RoleTool && o.quirks.has(bridgeToUser) {
		o.add(new(chat.NewMessage(chat.RoleAssistant, bridgeText)), nil)
	}
	ids := o.claimIDs(asker.ToolCalls)
	o.add(asker, ids)
	results := inCallOrder(asker.ToolCalls, messages[1:min(1+len(asker.ToolCalls), len(messages))])
	for i := range results {
		if ids == nil {
			o.add(&results[i], nil)
		} else {
			o.add(&results[i], ids[i:i+1])
		}
	}
	return 1 + len(results)
}

// claimIDs returns the ids under which calls are sent, or nil if those are their own.
func (o *outgoing) claimIDs(calls []chat.ToolCall) []string {
	if o.ids == nil && len(calls) > 0 {
		o.ids = chat.IDs{}
	}
	var ids []string
	for i, call := range calls {
		id := o.claimID(call.ID)
		if id != call.ID && ids == nil {
			ids = make([]string, len(calls))
			for earlier := range i {
				ids[earlier] = calls[earlier].ID
			}
		}
		if ids != nil {
			ids[i] = id
		}
	}
	return ids
}

func (o *outgoing) claimID(id string) string {
	// Claim makes a new id each time, so no hash is taken twice and the loop ends.
	for id = o.ids.Claim(id); !o.fits(id); {
		sum := sha256.Sum256([]byte(id))
		id = o.ids.Claim(base32.StdEncoding.EncodeToString(sum[:])[:fixedIDLength])
	}
	return id
}

func (o *outgoing) fits(id string) bool {
	const alphanumerics = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	switch {
	case o.quirks.has(nineCharacterIDs):
		return len(id) == fixedIDLength && strings.Trim(id, alphanumerics) == ""
	case o.quirks.has(shortIDs):
		return len(id) <= maxIDLength && strings.Trim(id, alphanumerics+"_-") == ""
	}
	return true
}

func inCallOrder(calls []chat.ToolCall, results []chat.Message) []chat.Message {
	if slices.EqualFunc(calls, results, func(call chat.ToolCall, result chat.Message) bool { return call.ID == result.ToolCallID }) {
		return results
	}
	positions := make(map[string]int, len(calls))
	for i, call := range calls {
		positions[call.ID] = i
	}
	return slices.SortedStableFunc(slices.Values(results), func(a, b chat.Message) int {
		return positions[a.ToolCallID] - positions[b.ToolCallID]
	})
}

// add appends a message. If ids is not nil, it replaces those of its calls or its result.
func (o *outgoing) add(message *chat.Message, ids []string) {
	before := len(o.items)
	if _, native := o.wire.(chatWire); native && ids == nil && o.suitsAsItIs(message) {
		o.items = append(o.items, message.JSON())
	} else {
		o.items = o.wire.appendItems(o.items, o.adapt(message.Draft(), ids))
	}
	for _, item := range o.items[before:] {
		o.bytes += len(item)
	}
	o.lastRole = message.Role
}

func (o *outgoing) suitsAsItIs(message *chat.Message) bool {
	switch {
	case message.Irregular(), o.quirks.has(textContent):
		return false
	case message.Stateful() && (o.quirks.has(dropState) || strings.Contains(message.JSON(), `"provider_state"`)):
		return false
	case isInstruction(*message):
		return o.role(message.Role) == message.Role
	}
	return message.Role != chat.RoleAssistant || !o.quirks.has(assistantQuirks)
}

func (o *outgoing) role(role chat.Role) chat.Role {
	switch {
	case role != chat.RoleSystem && role != chat.RoleDeveloper:
		return role
	case o.quirks.has(oneSystemMessage) && len(o.items) > 0:
		return chat.RoleUser
	case o.quirks.has(noDeveloperRole):
		return chat.RoleSystem
	}
	return role
}

func (o *outgoing) adapt(draft chat.Draft, ids []string) chat.Draft {
	q := o.quirks
	role := o.role(draft.Role)
	o.demoted = o.demoted || role != draft.Role && role == chat.RoleUser
	draft.Role = role
	for i, id := range ids {
		if draft.Role == chat.RoleTool {
			draft.ToolCallID = id
		} else {
			draft.ToolCalls[i].ID = id
		}
	}
	if q.has(textContent) && strings.HasPrefix(draft.Content, "[") &&
		(draft.Role == chat.RoleAssistant || !gjson.Get(draft.Content, `#(type!="text")`).Exists()) {
		draft.Content = chat.Quote(draft.Text())
	}
	if len(draft.ToolCalls) > 0 && (draft.Content == "" || draft.Content == "null" || draft.Content == `""`) {
		if q.has(emptyContent) {
			draft.Content = `""`
		} else if q.has(absentContent) {
			draft.Content = ""
		}
	}
	adaptState(&draft, q)
	return draft
}

func adaptState(draft *chat.Draft, q quirks) {
	state := &draft.State
	if q.has(padReasoning) && draft.Role == chat.RoleAssistant {
		text := state.ReasoningText()
		if text == "" && q.has(padReasoningSpace) {
			text = " "
		}
		state.ReasoningContent = chat.Quote(text)
	}
	drop := func(quirk quirks, member *string) {
		if q.has(quirk) {
			*member = ""
		}
	}
	drop(dropReasoningContent, &state.ReasoningContent)
	drop(dropReasoning, &state.Reasoning)
	drop(dropReasoningDetails, &state.ReasoningDetails)
	drop(dropThinkingBlocks, &state.ThinkingBlocks)
	drop(dropRefusal, &draft.Refusal)
	drop(dropReasoningItems, &state.ProviderState)
	for i := range draft.ToolCalls {
		drop(dropExtraContent, &draft.ToolCalls[i].ExtraContent)
	}
	if q.has(signCalls) && len(draft.ToolCalls) > 0 && !gjson.Get(draft.ToolCalls[0].ExtraContent, "google.thought_signature").Exists() {
		draft.ToolCalls[0].ExtraContent = foreignSignature
	}
}

func isInstruction(message chat.Message) bool {
	return message.Role == chat.RoleSystem || message.Role == chat.RoleDeveloper
}
