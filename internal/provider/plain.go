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
	"slices"
	"strings"
	"sync"
	"time"
)

const maxHeaderBytes = 256 << 10

var (
	errLongHeader = errors.New("the response's header is too long")

	// writeBuffers are large, so that most requests take one write, and are held only for that write.
	writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}
)

// plainPool makes HTTP/1.1 requests on the caller's goroutine. The protocol is
// still net/http's: Request.Write and ReadResponse.
type plainPool struct {
	mu sync.Mutex
	// idle holds each host's connections, with the longest unused first.
	idle map[string][]*plainConn
	// reaper is set while there may be idle connections.
	reaper *time.Timer
}

func (p *plainPool) roundTrip(request *http.Request) (*http.Response, error) {
	if conn := p.take(request.URL.Host); conn != nil {
		response, stale, err := conn.roundTrip(request)
		if !stale || request.Context().Err() != nil {
			return response, err
		}
		// Nobody watches an idle connection, so this is how its end is found out.
		if request.Body != nil {
			request = request.WithContext(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	socket, err := dialer.DialContext(request.Context(), "tcp", net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80")))
	if err != nil {
		return nil, err
	}
	conn := &plainConn{socket: socket, pool: p, host: request.URL.Host}
	conn.reader, conn.hangUp = bufio.NewReaderSize(conn, socketBufferBytes), func() { _ = socket.Close() }
	response, _, err := conn.roundTrip(request)
	return response, err
}

func (p *plainPool) take(host string) *plainConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[host]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	conn := conns[last]
	p.idle[host] = slices.Delete(conns, last, last+1)
	return conn
}

func (p *plainPool) put(conn *plainConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[conn.host]) >= maxIdleConnections {
		conn.hangUp()
		return
	}
	if p.reaper == nil {
		p.idle = map[string][]*plainConn{}
		p.reaper = time.AfterFunc(idleConnectionTimeout, func() { p.closeIdle(idleConnectionTimeout) })
	}
	conn.idleSince = time.Now()
	p.idle[conn.host] = append(p.idle[conn.host], conn)
}

// closeIdle closes the connections that have been unused for at least age.
func (p *plainPool) closeIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for host, conns := range p.idle {
		old := 0
		for ; old < len(conns) && time.Since(conns[old].idleSince) >= age; old++ {
			conns[old].hangUp()
		}
		if p.idle[host] = slices.Delete(conns, 0, old); old == len(conns) {
			delete(p.idle, host)
		}
	}
	switch {
	case len(p.idle) > 0:
		p.reaper.Reset(idleConnectionTimeout / 3)
	case p.reaper != nil:
		p.reaper.Stop()
		p.reaper = nil
	}
}

// plainConn is a connection that carries one request at a time.
type plainConn struct {
	socket    net.Conn
	reader    *bufio.Reader
	hangUp    func()
	pool      *plainPool
	host      string
	idleSince time.Time
	// allowance is how much more may be read, which ReadResponse does not limit.
	allowance int
}

func (c *plainConn) Read(p []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHeader
	}
	n, err := c.socket.Read(p)
	c.allowance -= n
	return n, err
}

// roundTrip reports as stale a connection that the server had given up on.
func (c *plainConn) roundTrip(request *http.Request) (_ *http.Response, stale bool, _ error) {
	body := &plainBody{conn: c, unwatch: context.AfterFunc(request.Context(), c.hangUp)}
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
		response.Uncompressed = true
		if body.content, err = gzip.NewReader(body.content); err != nil {
			_ = body.Close()
			return nil, false, err
		}
	}
	return response, false, nil
}

func (c *plainConn) write(request *http.Request) error {
	buffer, _ := writeBuffers.Get().(*bufio.Writer)
	defer writeBuffers.Put(buffer)
	buffer.Reset(struct{ io.Writer }{c.socket})
	// Given a *bufio.Writer as such, Write would flush the header by itself.
	if err := request.Write(struct{ *bufio.Writer }{buffer}); err != nil {
		return err
	}
	return buffer.Flush()
}

// plainBody gives its connection back if it is closed after being read to its end.
type plainBody struct {
	conn            *plainConn
	content         io.Reader
	unwatch         func() bool
	reusable, ended bool
}

func (b *plainBody) Read(p []byte) (int, error) {
	if b.conn == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.content.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *plainBody) Close() error {
	conn := b.conn
	if b.conn = nil; conn == nil {
		return nil
	}
	if b.unwatch() && b.reusable && b.ended && conn.reader.Buffered() == 0 {
		conn.pool.put(conn)
	} else {
		conn.hangUp()
	}
	return nil
}
