package runs

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"toolchat/internal/problem"
	"toolchat/internal/toolcall"
)

// cursor is how much of a run a client has seen, and the id of the event that
// took it there: all entries before entry, and part of that one.
//
// A reply's text is streamed in pieces before it is stored, and replayed in one.
// So a cursor counts its bytes, and has their checksum in case the process died
// and the model wrote another reply in its place.
type cursor struct {
	entry           int
	tools           int
	reasoning, text prefix
}

type prefix struct {
	length int
	sum    uint32
}

func (p *prefix) extend(text string) {
	p.length, p.sum = p.length+len(text), crc32.Update(p.sum, crc32.IEEETable, []byte(text))
}

// rest returns what follows p in whole, or starts over if whole does not begin with it.
func (p *prefix) rest(whole string) string {
	if p.length > len(whole) || crc32.ChecksumIEEE([]byte(whole[:p.length])) != p.sum {
		*p = prefix{}
	}
	return whole[p.length:]
}

func (c cursor) String() string {
	if c.tools > 0 {
		return fmt.Sprintf("%d.%d", c.entry, c.tools)
	}
	return fmt.Sprintf("%d.%d.%d.%d.%d", c.entry, c.reasoning.length, c.reasoning.sum, c.text.length, c.text.sum)
}

func parseCursor(id string) (cursor, error) {
	if id == "" {
		return cursor{}, nil
	}
	invalid := problem.Invalid("Last-Event-ID", "must be the id of one of this run's events")
	var numbers []uint32
	for part := range strings.SplitSeq(id, ".") {
		number, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return cursor{}, invalid
		}
		numbers = append(numbers, uint32(number))
	}
	switch len(numbers) {
	case 2:
		return cursor{entry: int(numbers[0]), tools: int(numbers[1])}, nil
	case 5:
		return cursor{entry: int(numbers[0]), reasoning: prefix{int(numbers[1]), numbers[2]}, text: prefix{int(numbers[3]), numbers[4]}}, nil
	}
	return cursor{}, invalid
}

// moveTo reports whether the entry at position has anything that is not seen.
func (c *cursor) moveTo(position int) bool {
	if position > c.entry {
		*c = cursor{entry: position}
	}
	return position == c.entry
}

// prefixFor returns the part of c that counts events of that type, or nil for a tool's.
func (c *cursor) prefixFor(kind toolcall.EventType) *prefix {
	switch kind {
	case toolcall.EventText:
		return &c.text
	case toolcall.EventReasoning:
		return &c.reasoning
	default:
		return nil
	}
}
