package provider

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const connectTimeout = 10 * time.Second

// Transport carries model calls. They are long, large and many, and
// http.Transport would spend two goroutines and several copies on each, so it
// gets only those that need a proxy.
type Transport struct {
	// Standard also lends its Proxy, DialContext and TLSClientConfig to the other calls.
	Standard *http.Transport
	pool     pool
}

// NewTransport returns a pool of connections for Settings.HTTP.
func NewTransport() *Transport {
	return &Transport{Standard: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0), DynamicRecordSizingDisabled: true},
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleConnectionTimeout,
	}}
}

// RoundTrip may send a request twice, which does a model call no harm.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if proxy, err := t.Standard.Proxy(request); proxy != nil || err != nil {
		return t.Standard.RoundTrip(request)
	}
	if conn := t.pool.take(origin{request.URL.Scheme, request.URL.Host}); conn != nil {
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
	conn, err := t.connect(request)
	if err != nil {
		return nil, err
	}
	response, _, err := conn.roundTrip(request)
	return response, err
}

func (t *Transport) connect(request *http.Request) (*connection, error) {
	to := request.URL
	raw, err := t.Standard.DialContext(request.Context(), "tcp", net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), defaultPorts[to.Scheme])))
	if err != nil {
		return nil, err
	}
	conn := &connection{socket: &socket{Conn: raw}, hangUp: func() { _ = raw.Close() }, pool: &t.pool, origin: origin{to.Scheme, to.Host}}
	conn.stream, conn.reader = conn.socket, bufio.NewReaderSize(conn, socketBufferBytes)
	if to.Scheme == "http" {
		return conn, nil
	}
	config := t.Standard.TLSClientConfig.Clone()
	config.ServerName, config.NextProtos = to.Hostname(), []string{"http/1.1"}
	secure := tls.Client(conn.socket, config)
	ctx, cancel := context.WithTimeout(request.Context(), connectTimeout)
	defer cancel()
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.hangUp()
		return nil, &net.OpError{Op: "dial", Net: "tls", Err: err}
	}
	conn.stream = secure
	return conn, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// CloseIdleConnections leaves calls in progress alone.
func (t *Transport) CloseIdleConnections() {
	t.Standard.CloseIdleConnections()
	t.pool.closeIdle(0)
}
