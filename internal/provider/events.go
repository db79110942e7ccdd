package provider

import "strings"

// events splits a stream of server-sent events. Beyond the standard, it takes a
// line of data that is whole JSON as an event at once, since some servers leave
// out the blank line, and it keeps a last line that has no end.
type events struct {
	// line is the start of a line whose end has not come.
	line []byte
	// data holds the lines of an event that has several.
	data    []byte
	name    string
	afterCR bool
}

// listener takes events. It returns false for data that is not complete.
type listener interface {
	event(name, data string) (bool, *failure)
}

func (e *events) size() int { return len(e.line) + len(e.data) }

// feed takes the next bytes of the stream, which with last set are its last.
func (e *events) feed(text string, last bool, to listener) *failure {
	if text != "" {
		skip := e.afterCR && text[0] == '\n'
		e.afterCR = text[len(text)-1] == '\r'
		if skip {
			text = text[1:]
		}
	}
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	for {
		line, rest, ended := strings.Cut(text, "\n")
		if !ended && !last {
			e.line = append(e.line, line...)
			return nil
		}
		if len(e.line) > 0 {
			line, e.line = string(e.line)+line, e.line[:0]
		}
		if failed := e.takeLine(line, to); failed != nil {
			return failed
		}
		if !ended {
			// Data that is incomplete here was cut off, which the caller finds out.
			_, failed := to.event("", string(e.data))
			return failed
		}
		text = rest
	}
}

func (e *events) takeLine(line string, to listener) *failure {
	switch field, value, _ := strings.Cut(line, ":"); {
	case line == "":
		return e.dispatch(to)
	case field == "event":
		e.name = strings.TrimSpace(value)
	case field == "error": // llama.cpp's way to fail in mid-stream.
		return reported(value)
	case line[0] == '{': // An error that a server wrote as if no stream had begun.
		_, failed := to.event("", line)
		return failed
	case field != "data":
	case len(e.data) == 0 && (e.name != "error" || isValid(value)):
		whole, failed := to.event(e.name, value)
		if whole {
			return failed
		}
		fallthrough
	default:
		e.data = append(append(e.data, value...), '\n')
	}
	return nil
}

func (e *events) dispatch(to listener) *failure {
	name, data := e.name, string(e.data)
	e.name, e.data = "", e.data[:0]
	if data == "" {
		return nil
	}
	// Words such as "keep-alive" are harmless, but a broken chunk is lost output.
	whole, failed := to.event(name, data)
	if !whole && strings.ContainsAny(data, `{}"`) {
		return &failure{kind: brokenReply, message: "an event is not valid JSON"}
	}
	return failed
}
