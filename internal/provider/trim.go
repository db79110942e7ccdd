package provider

import (
	"fmt"
	"slices"
	"strings"

	"toolchat/internal/chat"
)

const (
	// maxShrinks bounds the requests for one reply. All but the first halve what they work on.
	maxShrinks = 10
	// shortResultBytes is the least that a tool result is shortened to.
	shortResultBytes = 400
)

// trimmed is a transcript made to fit a model's context. Until the first
// overflow it is empty, and the transcript is used as it is.
type trimmed struct {
	messages []chat.Message
	// taken counts the transcript's messages that messages stands for.
	taken     int
	shortened bool
	dropped   int
}

// view returns the messages to send for transcript.
func (t *trimmed) view(transcript []chat.Message) []chat.Message {
	if t.messages == nil || t.taken > len(transcript) {
		return transcript
	}
	t.messages, t.taken = append(t.messages, transcript[t.taken:]...), len(transcript)
	return t.messages
}

// shrink gives up the least valuable part that is left, and reports whether
// there was one. Instructions, the last user message and the last calls stay.
func (t *trimmed) shrink(transcript []chat.Message) bool {
	t.messages, t.taken = slices.Clone(t.view(transcript)), len(transcript)
	total := sizeOf(t.messages)
	lastRound := lastIndex(t.messages, func(m chat.Message) bool { return m.Role != chat.RoleTool })
	// A saving too small to matter is not worth a request of its own.
	saved := t.shorten(t.messages[:lastRound], shortResultBytes)
	if saved > total/20 {
		return true
	}
	newest, longest := t.messages[lastRound+1:], 0
	for _, result := range newest {
		longest = max(longest, len(result.Text()))
	}
	shortenNewest := func() bool { return t.shorten(newest, max(longest/3, shortResultBytes)) > 0 }
	if sizeOf(newest) > total/2 && shortenNewest() {
		return true
	}
	lastTurn := lastIndex(t.messages, func(m chat.Message) bool { return m.Role == chat.RoleUser })
	return t.drop(0, lastTurn, chat.RoleUser, total/2) ||
		t.drop(lastTurn+1, lastRound, chat.RoleAssistant, total/2) ||
		shortenNewest() || saved > 0
}

// shorten clips the results among messages, and returns the bytes saved.
func (t *trimmed) shorten(messages []chat.Message, limit int) (saved int) {
	for i, message := range messages {
		if message.Role != chat.RoleTool || len(message.JSON()) <= limit {
			continue
		}
		short := chat.NewToolMessage(message.ToolCallID, chat.Clip(message.Text(), limit))
		if gain := len(message.JSON()) - len(short.JSON()); gain > 0 && len(message.Text()) > limit {
			messages[i], t.shortened, saved = short, true, saved+gain
		}
	}
	return saved
}

// drop removes messages from start on, until it has removed the wanted bytes and
// is at a message with the given role, or is at end. It reports whether any went.
func (t *trimmed) drop(start, end int, boundary chat.Role, wanted int) bool {
	var kept []chat.Message
	next := start
	for ; next < end && (wanted > 0 || t.messages[next].Role != boundary); next++ {
		if message := t.messages[next]; isInstruction(message) {
			kept = append(kept, message)
		} else {
			wanted -= len(message.JSON())
		}
	}
	count := next - start - len(kept)
	if count > 0 {
		t.messages, t.dropped = slices.Replace(t.messages, start, next, kept...), t.dropped+count
	}
	return count > 0
}

func (t *trimmed) warnings() []string {
	var changes []string
	if t.shortened {
		changes = append(changes, "tool results were shortened")
	}
	if t.dropped > 0 {
		changes = append(changes, fmt.Sprintf("%d old messages were left out", t.dropped))
	}
	if changes == nil {
		return nil
	}
	return []string{"The conversation overflowed the model's context, so " + strings.Join(changes, " and ") +
		" in what the model saw. The transcript is whole."}
}

func sizeOf(messages []chat.Message) (size int) {
	for _, message := range messages {
		size += len(message.JSON())
	}
	return size
}

// lastIndex returns the index of the last message that matches, or else 0.
func lastIndex(messages []chat.Message, matches func(chat.Message) bool) int {
	for i, message := range slices.Backward(messages) {
		if matches(message) {
			return i
		}
	}
	return 0
}
