package api

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolchat/internal/problem"
)

// buffers hold a body only while it is decoded or written, so a run that waits
// for its model holds none.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func getBuffer() *bytes.Buffer {
	buffer, _ := buffers.Get().(*bytes.Buffer)
	return buffer
}

func putBuffer(buffer *bytes.Buffer) {
	const largestKept = 4 << 20
	if buffer.Cap() <= largestKept {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// readBody returns the body in UTF-8, using buffer. It ignores Content-Type,
// since curl -d sends the wrong one.
func (x *exchange) readBody(buffer *bytes.Buffer) ([]byte, error) {
	r, limits := x.request, &x.snapshot.Config.Limits
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, problem.Invalid("Content-Encoding", "send the body without compression")
	}
	for size := r.ContentLength; max(size, x.held) <= limits.MaxBodyBytes; {
		// Room and budget follow the bytes that arrive, not the length that is claimed.
		if buffer.Available() == 0 {
			const firstRoom = 8 << 10
			buffer.Grow(int(max(min(size-x.held, firstRoom+4*x.held), bytes.MinRead)))
		}
		room := buffer.AvailableBuffer()
		n, err := r.Body.Read(room[:cap(room)])
		buffer.Write(room[:n])
		x.held += int64(n)
		switch buffered := x.server.buffered.Add(int64(n)); {
		case x.held > limits.MaxBodyBytes:
		case buffered > limits.MaxBufferedBytes:
			return nil, overloaded("request bodies")
		case errors.Is(err, io.EOF):
			return withoutByteOrderMark(buffer.Bytes())
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, problem.New(problem.RequestTimeout, "The request body did not arrive in time.")
		case err != nil:
			return nil, problem.New(problem.InvalidJSON, "The request body broke off.")
		}
	}
	return nil, problem.New(problem.TooLarge, "A request body may have at most %d bytes.", limits.MaxBodyBytes)
}

func withoutByteOrderMark(body []byte) ([]byte, error) {
	if bytes.HasPrefix(body, []byte("{")) {
		return body, nil // Saves the copy.
	}
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return body, err
}
