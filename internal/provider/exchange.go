package provider

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

const (
	// readInterval is the time between reads of a fast stream. Waking up
	// costs more than a token does, so one wake-up should serve several.
	readInterval = 19 * time.Millisecond
	// lingerTimeout is how long a stream may stay open after its last event. To
	// wait for its end is what lets the connection be used again.
	lingerTimeout   = 50 * time.Millisecond
	readBufferBytes = 8 << 10
	byteOrderMark   = "\xef\xbb\xbf"
)

var (
	errSilent = errors.New("the provider stayed silent")

	readBuffers = sync.Pool{New: func() any { return new([readBufferBytes]byte) }}
)

// exchange is one HTTP request for a reply.
type exchange struct {
	assembly
	up       *upstream
	watchdog *time.Timer
	// started is set only for an observed stream.
	started    time.Time
	firstChunk time.Duration
	events     events
	// flushed is how many pieces had been passed at lastFlush.
	flushed   int
	lastFlush time.Time
}

// run sends the request and assembles the reply.
func (x *exchange) run(ctx context.Context, content *body) *failure {
	at, err := x.up.endpoint()
	if err != nil {
		return &failure{known: problem.From(err)}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x.watchdog = time.AfterFunc(x.up.timeout, func() { cancel(errSilent) })
	defer x.watchdog.Stop()
	response, err := at.post(ctx, x.up.wire, content, x.stream != nil)
	if err == nil {
		defer response.Body.Close()
		err = x.receive(response)
	}
	if err != nil {
		return failureOf(ctx, err)
	}
	return nil
}

// receive reads a whole reply or a stream, whichever was asked for: servers
// mistake both the form and the Content-Type, so the first byte decides.
func (x *exchange) receive(response *http.Response) error {
	buffer, _ := readBuffers.Get().(*[readBufferBytes]byte)
	defer readBuffers.Put(buffer)
	var data []byte
	var err error
	for len(data) == 0 && err == nil { // Some keep a slow reply's connection open with blank lines.
		data, err = x.read(response.Body, buffer[:0])
		data = bytes.TrimLeft(data, " \t\r\n"+byteOrderMark)
	}
	if len(data) > 0 && data[0] != '{' && data[0] != '[' {
		return x.receiveStream(response, buffer[:0], data, err)
	}
	for err == nil && len(data) <= x.up.maxReplyBytes {
		data, err = x.read(response.Body, data)
	}
	switch {
	case len(data) > x.up.maxReplyBytes:
		return &failure{kind: oversized}
	case !errors.Is(err, io.EOF):
		return err
	}
	payload := string(data)
	if !isValid(payload) {
		return &failure{kind: brokenReply, message: "it is not valid JSON"}
	}
	if failed := x.up.wire.readReply(&x.assembly, payload); failed != nil {
		return failed
	}
	if !x.answered && x.finish == "" {
		return &failure{kind: brokenReply, message: "it holds no message"}
	}
	return nil
}

// read appends what one read gives, and takes that as a sign of life.
func (x *exchange) read(from io.Reader, data []byte) ([]byte, error) {
	if len(data) == cap(data) {
		data = append(data, make([]byte, len(data)+readBufferBytes)...)[:len(data)]
	}
	n, err := from.Read(data[len(data):cap(data)])
	switch {
	case err != nil:
	case x.size > 0:
		x.watchdog.Reset(x.up.idleTimeout)
	default:
		x.watchdog.Reset(x.up.timeout)
	}
	return data[:len(data)+n], err
}

// receiveStream reads events, starting with the result of a first read.
func (x *exchange) receiveStream(response *http.Response, buffer, data []byte, err error) error {
	direct, isDirect := response.Body.(*connectionBody)
	if isDirect && x.stream != nil {
		direct.conn.socket.beforeRead = x.passOn
	}
	for {
		begun := x.size > 0
		if failed := x.events.feed(string(data), err != nil, x); failed != nil {
			return failed
		}
		if x.size > x.up.maxReplyBytes || x.events.size() > x.up.maxReplyBytes {
			return &failure{kind: oversized}
		}
		if x.done || err != nil {
			return x.endStream(response.Body, buffer, err)
		}
		if !begun && x.size > 0 {
			x.watchdog.Reset(x.up.idleTimeout)
		}
		if !isDirect {
			x.passOn(false)
		}
		data, err = x.read(response.Body, buffer)
	}
}

// passOn flushes the pieces so far, before a read that may wait. If they come
// fast and no more are there, it returns a pause in which a few can gather.
func (x *exchange) passOn(drained bool) time.Duration {
	pieces, first := x.passed-x.flushed, x.flushed == 0
	if pieces == 0 {
		return 0
	}
	x.stream.Flush()
	now := time.Now()
	fast := pieces > 1 || now.Sub(x.lastFlush) < readInterval
	x.flushed, x.lastFlush = x.passed, now
	if drained && fast && !first && !x.done && x.finish == "" && len(x.calls.list) == 0 {
		// Until the clock's next multiple, so that all streams wake up together.
		return readInterval - time.Duration(now.UnixNano())%readInterval
	}
	return 0
}

// endStream judges a stream that ended with err, or with its mark if err is nil.
func (x *exchange) endStream(rest io.Reader, buffer []byte, err error) error {
	if err == nil {
		x.passOn(false)
		x.watchdog.Reset(lingerTimeout)
		for err == nil {
			_, err = rest.Read(buffer[:cap(buffer)])
		}
	}
	switch {
	case x.finish != "" || x.done && x.answered:
		return nil
	case x.done:
		return &failure{kind: brokenReply, message: "it holds no message"}
	case !errors.Is(err, io.EOF):
		return err
	case !x.answered:
		return &failure{kind: brokenReply, message: "it is neither JSON nor a stream that holds a message"}
	}
	return &failure{kind: brokenReply, message: "the stream ended before the reply did"}
}

// event takes in the data of one event. It returns false for data that is not
// JSON, which more lines may yet complete.
func (x *exchange) event(name, data string) (bool, *failure) {
	if x.firstChunk == 0 && !x.started.IsZero() {
		x.firstChunk = time.Since(x.started)
	}
	switch data = strings.TrimSpace(data); {
	case x.done:
	case name == "error":
		return true, reported(data)
	case data == "[DONE]":
		x.done = true
	case data == "" || name == "ping":
	case x.addFramed(data):
	case !isValid(data):
		return false, nil
	default:
		return true, x.up.wire.readEvent(&x.assembly, data)
	}
	return true, nil
}

// isValid reports whether text is well-formed JSON of a depth that is safe to
// walk. It allows what providers get wrong within strings and names.
func isValid(text string) bool {
	shallow := len(text) < chat.MaxDepth || strings.Count(text, "{")+strings.Count(text, "[") < chat.MaxDepth
	return (shallow || !chat.TooDeep(text)) && gjson.Valid(text)
}
