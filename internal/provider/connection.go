package provider

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 256 << 10
	// socketBufferBytes is the size of a connection's read buffer.
	socketBufferBytes = 4 << 10
)

var (
	errLongHeader = errors.New("the response's header is too long")

	// writeBuffers are large, so that most requests take one write, and are held only for that write.
	writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}
)

// connection carries one HTTP/1.1 request at a time, on the caller's goroutine.
// The protocol is still net/http's: Request.Write and ReadResponse.
type connection struct {
	socket *socket
	// stream is the socket, or TLS over it.
	stream    io.ReadWriter
	reader    *bufio.Reader
	hangUp    func()
	pool      *pool
	origin    origin
	idleSince time.Time
	// allowance is how much more may be read, which ReadResponse does not limit.
	allowance int
}

func (c *connection) Read(p []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHeader
	}
	n, err := c.stream.Read(p)
	c.allowance -= n
	return n, err
}

// roundTrip reports as stale a connection that the server had given up on.
func (c *connection) roundTrip(request *http.Request) (_ *http.Response, stale bool, _ error) {
	body := &connectionBody{conn: c, unwatch: context.AfterFunc(request.Context(), c.hangUp)}
	// A server may answer, and hang up, without reading all of a request that it refuses.
	writeErr := c.write(request)
	c.allowance = maxHeaderBytes
	response, err := http.ReadResponse(c.reader, request)
	for err == nil && response.StatusCode < http.StatusOK {
		response, err = http.ReadResponse(c.reader, request)
	}
	// Some servers say 408 as they close a connection that was idle.
	if err != nil || response.StatusCode == http.StatusRequestTimeout && response.Close && !c.idleSince.IsZero() {
		_ = body.Close()
		return nil, err == nil || c.allowance == maxHeaderBytes, cmp.Or(request.Context().Err(), err)
	}
	c.allowance = math.MaxInt
	body.content, body.reusable = response.Body, writeErr == nil && !response.Close
	response.Body = body
	// It was not asked for, but some gateways compress all the same.
	if strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if body.content, err = gzip.NewReader(body.content); err != nil {
			_ = body.Close()
			return nil, false, err
		}
	}
	return response, false, nil
}

func (c *connection) write(request *http.Request) error {
	buffer := getWriteBuffer(c.stream)
	defer writeBuffers.Put(buffer)
	if c.stream != c.socket { // TLS would make a system call for each 16 KB.
		c.socket.batch = getWriteBuffer(c.socket.Conn)
		defer func() {
			writeBuffers.Put(c.socket.batch)
			c.socket.batch = nil
		}()
	}
	// Given a *bufio.Writer as such, Write would flush the header by itself.
	if err := cmp.Or(request.Write(struct{ *bufio.Writer }{buffer}), buffer.Flush()); err != nil || c.socket.batch == nil {
		return err
	}
	return c.socket.batch.Flush()
}

func getWriteBuffer(to io.Writer) *bufio.Writer {
	buffer, _ := writeBuffers.Get().(*bufio.Writer)
	buffer.Reset(struct{ io.Writer }{to})
	return buffer
}

// socket lies under TLS, HTTP's chunks and gzip, so it alone knows when all that
// has come is used up.
type socket struct {
	net.Conn
	batch *bufio.Writer
	// beforeRead, if set, is told whether the last read took all that was there,
	// and says how long to let more gather.
	beforeRead func(drained bool) time.Duration
	drained    bool
}

func (s *socket) Read(p []byte) (int, error) {
	if s.beforeRead != nil {
		if pause := s.beforeRead(s.drained); pause > 0 {
			s.doze(pause)
		}
	}
	n, err := s.Conn.Read(p)
	s.drained = n < len(p)
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if s.batch != nil {
		return s.batch.Write(p)
	}
	return s.Conn.Write(p)
}

// connectionBody gives its connection back if it is closed after being read to its end.
type connectionBody struct {
	conn            *connection
	content         io.Reader
	unwatch         func() bool
	reusable, ended bool
}

func (b *connectionBody) Read(p []byte) (int, error) {
	if b.conn == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.content.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *connectionBody) Close() error {
	conn := b.conn
	if b.conn = nil; conn == nil {
		return nil
	}
	conn.socket.beforeRead = nil
	if b.unwatch() && b.reusable && b.ended && conn.reader.Buffered() == 0 {
		conn.pool.put(conn)
	} else {
		conn.hangUp()
	}
	return nil
}
