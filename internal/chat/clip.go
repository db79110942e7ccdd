package chat

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Clip shortens text to at most limit bytes. It keeps the head and the tail,
// cuts between runes, and says in the middle how much is missing.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const notice = "\n[... %d of %d bytes omitted ...]\n"
	room := max(limit-len(fmt.Sprintf(notice, len(text), len(text))), 0)
	head := runeStart(text, room-room/3, -1)
	tail := runeStart(text, len(text)-room/3, +1)
	return text[:head] + fmt.Sprintf(notice, tail-head, len(text)) + text[tail:]
}

// Excerpt returns enough of text to recognise it in an error message.
func Excerpt(text string) string {
	const limit = 120
	if len(text) > limit {
		text = text[:runeStart(text, limit, -1)] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// runeStart moves index in the given direction until it splits no rune.
func runeStart(text string, index, direction int) int {
	for range utf8.UTFMax - 1 {
		if index <= 0 || index >= len(text) || utf8.RuneStart(text[index]) {
			break
		}
		index += direction
	}
	return index
}
