package provider

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// maxIdleConnections is high because every conversation in progress returns
	// a connection between its steps, and one that finds no room is closed.
	maxIdleConnections = 4096
	// socketBufferBytes is the size of each connection's two buffers.
	socketBufferBytes = 4 << 10
)

// NewTransport returns a pool of connections for Settings.HTTP.
func NewTransport() *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return bulkConn{conn}, nil
		},
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     90 * time.Second,
		ReadBufferSize:      socketBufferBytes,
		WriteBufferSize:     socketBufferBytes,
	}
}

// bulkConn sends a long body in few writes from a shared buffer. A plain
// connection would allocate 32 KB for each request and write that much at a time.
type bulkConn struct{ net.Conn }

type bulkBuffer [256 << 10]byte

var bulkBuffers = sync.Pool{New: func() any { return new(bulkBuffer) }}

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buffer, _ := bulkBuffers.Get().(*bulkBuffer)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buffer[:])
}
