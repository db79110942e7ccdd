package provider

import "strings"

// frame is what stood around the text in the last chunk, if that held nothing
// but text. Most chunks differ from the one before only there, and need no parsing.
type frame struct {
	// text is the chunk's content as a JSON string.
	text          string
	before, after string
}

// learn takes the frame from the chunk that text was found in.
func (f *frame) learn(chunk string) {
	const key = `"content":`
	at := strings.Index(chunk, key)
	// With no other such key, and none spelt with escapes, this is the one that was read.
	if f.text == "" || at < 0 || strings.Count(chunk, `"content"`) != 1 {
		return
	}
	rest := strings.TrimLeft(chunk[at+len(key):], " ")
	before := chunk[:len(chunk)-len(rest)]
	if after, found := strings.CutPrefix(rest, f.text); found && !strings.Contains(before, `\`) && !strings.Contains(after, `\`) {
		f.before, f.after = before, after
	}
}

// addFramed takes in a chunk that is the frame around a string, and reports whether it was.
func (a *assembly) addFramed(chunk string) bool {
	if a.frame.before == "" {
		return false
	}
	rest, opens := strings.CutPrefix(chunk, a.frame.before)
	text, closes := strings.CutSuffix(rest, a.frame.after)
	if !opens || !closes || !isString(text) || text[len(text)-1] != '"' || !isValid(text) {
		return false
	}
	a.addText(text)
	return true
}
