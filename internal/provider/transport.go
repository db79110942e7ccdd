package provider

import (
	"net"
	"net/http"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// maxIdleConnections is high because every conversation in progress returns
	// a connection between its steps, and one that finds no room is closed.
	maxIdleConnections    = 4096
	idleConnectionTimeout = 90 * time.Second
	// socketBufferBytes is the size of a connection's read buffer.
	socketBufferBytes = 4 << 10
)

// NewTransport returns a pool of connections for Settings.HTTP.
func NewTransport() *Transport {
	return &Transport{Standard: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleConnectionTimeout,
		ReadBufferSize:      socketBufferBytes,
	}}
}

var dialer = net.Dialer{Timeout: connectTimeout}

// Transport leaves TLS and proxies to net/http, where HTTP/2 lets many calls
// share a connection. A model server on plain HTTP needs a connection for each
// call, and net/http would keep two goroutines for each, so those go directly.
type Transport struct {
	Standard *http.Transport
	plain    plainPool
}

// RoundTrip may send a request twice, which does a model call no harm.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && !t.proxied(request) {
		return t.plain.roundTrip(request)
	}
	return t.Standard.RoundTrip(request)
}

func (t *Transport) proxied(request *http.Request) bool {
	if t.Standard.Proxy == nil {
		return false
	}
	proxy, err := t.Standard.Proxy(request)
	return proxy != nil || err != nil
}

// CloseIdleConnections leaves calls in progress alone.
func (t *Transport) CloseIdleConnections() {
	t.Standard.CloseIdleConnections()
	t.plain.closeIdle(0)
}
