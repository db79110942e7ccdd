package api

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"
)

// heartbeatInterval is well below the minute after which proxies close a quiet connection.
const heartbeatInterval = 15 * time.Second

// eventWriter writes server-sent events. It buffers until Flush, and a client
// that does not read holds up its own run, so nothing piles up for it.
type eventWriter struct {
	x *exchange
	// gone is called when the client can no longer be written to.
	gone context.CancelFunc
	// pending belongs to the goroutine that sends events.
	pending *bytes.Buffer

	mu        sync.Mutex // Guards the response and the fields below against the heartbeat.
	heartbeat *time.Timer
	opened    bool
	closed    bool
}

// newEventWriter returns a writer that must be closed, and a context that ends
// when the client has gone.
func newEventWriter(x *exchange) (*eventWriter, context.Context) {
	ctx, cancel := context.WithCancel(x.request.Context())
	w := &eventWriter{x: x, gone: cancel}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heartbeat = time.AfterFunc(heartbeatInterval, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.write([]byte(": waiting\n\n"), true); !w.closed {
			w.heartbeat.Reset(heartbeatInterval)
		}
	})
	return w, ctx
}

// buffer returns where the next event goes.
func (w *eventWriter) buffer() *bytes.Buffer {
	const mostPending = 64 << 10
	if w.pending != nil && w.pending.Len() > mostPending {
		w.Flush()
	}
	if w.pending == nil {
		w.pending = getBuffer()
	}
	return w.pending
}

// data ends an event with value as its data.
func (w *eventWriter) data(buffer *bytes.Buffer, value any) {
	buffer.WriteString("data: ")
	if err := appendJSON(buffer, value); err != nil {
		w.gone()
	}
	buffer.WriteString("\n\n")
}

// open sends the headers ahead of the first event.
func (w *eventWriter) open(runID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.x.Header()["X-Run-Id"] = []string{runID}
	w.write(nil, true)
}

// Flush sends the events so far.
func (w *eventWriter) Flush() { w.sendPending(true) }

func (w *eventWriter) sendPending(flush bool) {
	if w.pending == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.write(w.pending.Bytes(), flush)
	putBuffer(w.pending)
	w.pending = nil
}

func (w *eventWriter) write(data []byte, flush bool) {
	if w.closed {
		return
	}
	if !w.opened {
		w.opened = true
		header := w.x.Header()
		header["Content-Type"] = []string{"text/event-stream"}
		header["Cache-Control"] = []string{"no-cache"}
		header["X-Accel-Buffering"] = []string{"no"} // nginx would hold events back.
		w.x.WriteHeader(http.StatusOK)
	}
	err := w.x.send(data)
	if err == nil && flush {
		err = http.NewResponseController(w.x.ResponseWriter).Flush()
	}
	if err != nil {
		w.closed = true
		w.gone()
	}
}

// abandon closes a stream of which nothing has been sent, so that an ordinary
// reply can take its place. It reports whether it could.
func (w *eventWriter) abandon() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = w.closed || !w.opened
	return !w.opened
}

// close leaves the last events to go out with the end of the reply.
func (w *eventWriter) close() {
	w.sendPending(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.heartbeat.Stop()
	w.gone()
}
