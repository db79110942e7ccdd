package localmodel

import (
	"bytes"
	"regexp"
	"strings"
)

// logPrefix is the time and level that begin a line of llama.cpp's log: "0.00.005.697 E ".
var logPrefix = regexp.MustCompile(`^[\d.]+ ([A-Z]) `)

// complaint reads llama.cpp's log, and keeps the line that best explains a
// failure: the first error, since later ones only report its effects, or else the last line.
type complaint struct {
	partial []byte
	line    string
	isError bool
}

func (c *complaint) Write(chunk []byte) (int, error) {
	const maxLine = 400
	for piece := range bytes.Lines(chunk) {
		c.partial = append(c.partial, piece[:min(len(piece), maxLine-len(c.partial))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			c.endLine()
		}
	}
	return len(chunk), nil
}

func (c *complaint) endLine() {
	line := strings.TrimSpace(strings.ToValidUTF8(string(c.partial), ""))
	c.partial = c.partial[:0]
	if c.isError || line == "" {
		return
	}
	c.line = line
	if prefix := logPrefix.FindStringSubmatch(line); prefix != nil {
		c.line, c.isError = line[len(prefix[0]):], prefix[1] == "E"
	}
}

// String may be called once the child has ended.
func (c *complaint) String() string {
	c.endLine()
	return c.line
}
