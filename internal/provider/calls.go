package provider

import (
	"cmp"
	"slices"
	"strings"

	"toolchat/internal/chat"
)

// callOverhead is what a call counts for against the size cap, besides its text.
const callOverhead = 256

// fragment is a tool call, or the piece of one that a chunk holds.
type fragment struct {
	// index is "" if the provider gave none.
	index, id, name string
	// arguments is a JSON string, or "".
	arguments string
	extra     string
}

// calls holds the calls of one reply.
type calls struct {
	list []*call
	// Only a stream needs these, to find the call that a fragment belongs to.
	byIndex, byID map[string]*call
	// spareExtra is extra_content that came outside any call.
	spareExtra string
}

type call struct {
	id, name, extra string
	arguments       text
	progress        progress
	// announced is set if the name came again after the arguments had closed.
	announced bool
	// nextID is another id that came alone after that.
	nextID  string
	offered bool
}

// addCall adds a call that came whole.
func (a *assembly) addCall(f fragment) *call {
	c := &call{id: f.id, name: f.name, extra: f.extra}
	c.arguments.add(f.arguments)
	a.calls.list = append(a.calls.list, c)
	a.size += callOverhead + len(f.arguments)
	return c
}

// offer tells the stream of a call whose arguments are an object. It looks at
// each call once, so that the work stays linear.
func (a *assembly) offer(c *call) {
	if a.stream == nil || c.offered || c.name == "" {
		return
	}
	c.offered = true
	if offered := c.toolCall(); isObject(strings.TrimSpace(offered.Arguments)) && isValid(offered.Arguments) {
		a.stream.Call(offered)
	}
}

// addFragment adds a piece of a call, and offers the call once it is complete.
func (a *assembly) addFragment(f fragment) {
	all := &a.calls
	if all.byID == nil {
		all.byIndex, all.byID = map[string]*call{}, map[string]*call{}
	}
	c := all.find(f)
	if c == nil || c.endsBefore(f) {
		if f.id == "" && f.name == "" && isBlank(f.arguments) && f.extra == "" {
			return
		}
		next := &call{id: f.id, name: f.name}
		if c != nil { // Either may have come ahead of the arguments.
			next.id, next.name = cmp.Or(f.id, c.nextID), cmp.Or(f.name, c.name)
		}
		c, all.list = next, append(all.list, next)
		a.size += callOverhead
	}
	a.size += len(f.index) + len(f.id) + len(f.name) + len(f.arguments) + len(f.extra)
	c.take(f, a.tools)
	all.byIndex[f.index], all.byID[c.id] = c, c
	if c.progress.closed {
		a.offer(c)
	}
}

// take keeps the first id and name, and appends only arguments. A name that
// comes in pieces is joined if that is what makes it a tool's.
func (c *call) take(f fragment, tools *chat.ToolList) {
	c.announced = c.progress.closed && f.name != "" && f.id == "" && isBlank(f.arguments)
	if c.progress.closed && f.id != "" && f.id != cmp.Or(c.id, f.id) {
		c.nextID = f.id
	}
	c.id, c.extra = cmp.Or(c.id, f.id), cmp.Or(c.extra, f.extra)
	if c.name == "" || f.name != "" && f.name != c.name && !offers(tools, c.name) && offers(tools, c.name+f.name) {
		c.name += f.name
	}
	if f.arguments != "" {
		c.progress.scan(c.arguments.addLive(f.arguments))
	}
}

// find returns the call that f would continue, or nil.
func (all *calls) find(f fragment) *call {
	if len(all.list) == 0 {
		return nil
	}
	last, indexed := all.list[len(all.list)-1], all.byIndex[f.index]
	var named *call
	if f.id != "" {
		named = all.byID[f.id]
	}
	switch {
	case f.index == "":
		return cmp.Or(named, last)
	case indexed != nil && (indexed.id == "" || indexed.id == f.id):
		return indexed // Two calls may share an id.
	case indexed != nil:
		return cmp.Or(named, indexed)
	case last.id == "" && last.name == "" && last.arguments.empty():
		return last // Its signature came first.
	case f.name != "":
		return nil
	case f.id == "" && !last.progress.closed:
		return last // Some servers count fragments, not calls.
	}
	return named
}

// endsBefore reports whether f starts another call in c's place.
func (c *call) endsBefore(f fragment) bool {
	opens, otherID := opensObject(f.arguments), f.id != "" && c.id != "" && f.id != c.id
	switch {
	case f.name == "":
		return c.announced && opens && f.id == ""
	case c.name == "":
		return false
	case otherID: // Unless the id changes in mid-call while the name is repeated.
		return f.name != c.name || c.progress.depth == 0 || opens && !c.progress.awaitsValue()
	case f.name != c.name:
		return c.progress.closed || f.index == "" && c.arguments.empty() && opens
	}
	// Some send "{}" with the id, and the real arguments after it.
	return c.progress.closed && opens && (c.id == "" || f.id == "" && !c.arguments.is(`"{}"`))
}

func opensObject(arguments string) bool {
	return arguments != "" && strings.HasPrefix(strings.TrimLeft(arguments[1:], " "), "{")
}

func offers(tools *chat.ToolList, name string) bool {
	return slices.ContainsFunc(tools.Specs, func(spec chat.ToolSpec) bool { return spec.Name == name })
}

func (c *call) toolCall() chat.ToolCall {
	return chat.ToolCall{ID: c.id, Name: c.name, Arguments: c.arguments.String(), ExtraContent: c.extra}
}

func (all *calls) finished() []chat.ToolCall {
	if len(all.list) == 0 {
		return nil
	}
	all.list[0].extra = cmp.Or(all.list[0].extra, all.spareExtra)
	finished := make([]chat.ToolCall, len(all.list))
	for i, c := range all.list {
		finished[i] = c.toolCall()
	}
	return finished
}

// progress follows arguments as they arrive, to see where their object closes
// without parsing them again for every fragment.
type progress struct {
	depth                     int
	inString, escaped, closed bool
	// last is the last byte that was not a space.
	last byte
}

// awaitsValue reports whether a "{" could come next.
func (p *progress) awaitsValue() bool { return p.inString || strings.IndexByte(":[,", p.last) >= 0 }

func (p *progress) scan(piece string) {
	for i := range len(piece) {
		b := piece[i]
		if b > ' ' {
			p.last = b
		}
		switch {
		case p.escaped:
			p.escaped = false
		case p.inString:
			p.escaped, p.inString = b == '\\', b != '"'
		case b == '"':
			p.inString = true
		case b == '{':
			p.depth, p.closed = p.depth+1, false
		case b == '}':
			p.depth--
			p.closed = p.depth == 0
		}
	}
}
