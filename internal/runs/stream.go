package runs

import "toolchat/internal/toolcall"

// stream sends a run's events, each once and with an id to resume from. A nil
// stream belongs to a client that wants none.
type stream struct {
	sink toolcall.Sink
	seen cursor
}

func newStream(client Client, runID string, seen cursor) *stream {
	if client.Stream == nil {
		return nil
	}
	return &stream{sink: client.Stream(runID), seen: seen}
}

// sendEntries sends what is not seen of entries, of which the first is at
// position. If live, their text has been sent while the model wrote it.
func (s *stream) sendEntries(position int, entries []toolcall.Entry, live bool) {
	if s == nil {
		return
	}
	for i, entry := range entries {
		if !s.seen.moveTo(position + i) {
			continue
		}
		tools := 0
		for _, event := range entry.Events() {
			if seen := s.seen.prefixFor(event.Type); seen == nil {
				if tools++; tools > s.seen.tools {
					s.seen.tools = tools
					s.send(event)
				}
			} else if !live && s.seen.tools == 0 {
				event.Text = seen.rest(event.Text)
				s.sendText(event)
			}
		}
	}
}

func (s *stream) sendText(event toolcall.Event) {
	if event.Text != "" {
		s.seen.prefixFor(event.Type).extend(event.Text)
		s.send(event)
	}
}

func (s *stream) send(event toolcall.Event) {
	event.ID = s.seen.String()
	s.sink.Send(event)
}

// liveText is the loop's sink. It passes on text only, since the events of tools
// are sent by the journal, which knows their place.
type liveText struct {
	stream *stream
	hold   *hold
}

func (l liveText) Send(event toolcall.Event) {
	if l.stream.seen.prefixFor(event.Type) != nil {
		l.stream.seen.moveTo(l.hold.currentLease().Entries + 1)
		l.stream.sendText(event)
	}
}

func (l liveText) Flush() { l.stream.sink.Flush() }
