package provider

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// The Responses API wants its output items back, in order, and a message has no
// place for some of them. So provider_state holds an outline of the items. Text
// and calls are not in it: they come from the message, which may have been
// repaired or edited since, and which is all that a client can be seen to send.

const outlinePrefix = "responses.1:"

// outlineEntry stands for one item. Exactly one of Reasoning, Text and Call is set.
type outlineEntry struct {
	// Reasoning is a whole reasoning item.
	Reasoning jsontext.Value `json:"reasoning,omitzero"`
	// Text is how many bytes of the message's text the item held.
	Text  *int   `json:"text,omitzero"`
	Call  bool   `json:"call,omitzero"`
	ID    string `json:"id,omitzero"`
	Phase string `json:"phase,omitzero"`
}

// saveItems returns the provider_state for a reply's items as JSON, or "" if the
// message says it all.
func saveItems(output []string) string {
	var outline []outlineEntry
	needed, orphaned := false, false
	for _, item := range output {
		entry := outlineEntry{ID: scalar(memberOf(item, "id")), Phase: scalar(memberOf(item, "phase"))}
		switch scalar(memberOf(item, "type")) {
		case "reasoning":
			if !isReplayable(item) {
				orphaned = true
				continue
			}
			entry = outlineEntry{Reasoning: jsontext.Value(storable(item))}
		case "message":
			entry.Text = new(0)
			for _, part := range gjson.Get(item, "content").Array() {
				*entry.Text += len(scalar(memberOf(part.Raw, "text")))
			}
		case "function_call":
			entry.Call = true
		default:
			continue
		}
		if orphaned { // The provider refuses an id whose reasoning is missing.
			entry.ID = ""
		}
		needed = needed || entry.Reasoning != nil || entry.Phase != ""
		outline = append(outline, entry)
	}
	if !needed {
		return ""
	}
	encoded, _ := json.Marshal(outline) // Each part of it is valid.
	return chat.Quote(outlinePrefix + string(encoded))
}

// isReplayable reports whether item is reasoning that holds more than an id,
// which would refer to storage that is turned off.
func isReplayable(item string) bool {
	return memberOf(item, "type") == `"reasoning"` &&
		(!isBlank(memberOf(item, "encrypted_content")) || gjson.Get(item, "content.0").Exists())
}

// loadOutline returns the outline in a message's state if it describes the
// message, whose text is given, and otherwise nil.
func loadOutline(message chat.Draft, text string) []outlineEntry {
	encoded, ours := strings.CutPrefix(scalar(message.State.ProviderState), outlinePrefix)
	var outline []outlineEntry
	if !ours || chat.TooDeep(encoded) || json.Unmarshal([]byte(encoded), &outline) != nil {
		return nil
	}
	calls := 0
	for _, entry := range outline {
		switch {
		case entry.Reasoning != nil:
			if !isReplayable(string(entry.Reasoning)) {
				return nil
			}
		case entry.Text != nil:
			length := *entry.Text
			if length < 0 || length > len(text) || length < len(text) && !utf8.RuneStart(text[length]) {
				return nil
			}
			text = text[length:]
		default:
			calls++
		}
	}
	if text != "" || calls != len(message.ToolCalls) {
		return nil
	}
	// Reasoning that led to nothing, as in a reply that was cut off, is refused.
	for len(outline) > 0 && outline[len(outline)-1].Reasoning != nil {
		outline = outline[:len(outline)-1]
	}
	return outline
}

func appendAssistantItems(items []string, message chat.Draft) []string {
	text, calls := message.Text(), message.ToolCalls
	if text == "" {
		text = message.Refusal
	}
	outline := loadOutline(message, text)
	if len(outline) == 0 {
		if text != "" || len(calls) == 0 {
			outline = append(outline, outlineEntry{Text: new(len(text))})
		}
		outline = append(outline, make([]outlineEntry, len(calls))...)
	}
	for _, entry := range outline {
		switch {
		case entry.Reasoning != nil:
			items = append(items, string(entry.Reasoning))
		case entry.Text != nil:
			items, text = append(items, entry.message(text[:*entry.Text])), text[*entry.Text:]
		default:
			items, calls = append(items, entry.call(calls[0])), calls[1:]
		}
	}
	return items
}

func (e outlineEntry) message(text string) string {
	if e.ID == "" {
		return object{{"role", `"assistant"`}, {"content", chat.Quote(text)}, {"phase", quoteIfSet(e.Phase)}}.json()
	}
	return object{
		{"type", `"message"`}, {"id", chat.Quote(e.ID)}, {"role", `"assistant"`}, {"status", `"completed"`},
		{"content", `[{"type":"output_text","text":` + chat.Quote(text) + `,"annotations":[]}]`}, {"phase", quoteIfSet(e.Phase)},
	}.json()
}

func (e outlineEntry) call(call chat.ToolCall) string {
	return object{
		{"type", `"function_call"`}, {"id", quoteIfSet(e.ID)}, {"call_id", chat.Quote(call.ID)},
		{"name", chat.Quote(call.Name)}, {"arguments", chat.Quote(call.Arguments)},
	}.json()
}
