package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

var errNotResent = errors.New("the connection was lost, and a write is not sent again")

// sendOnce sends a write. It follows no redirect, and it stops Go's transport
// from sending the request again, as that does with a GET or a request with an
// Idempotency-Key when a reused connection dies, and with any request after
// some HTTP/2 resets. The transport has no switch for this, and hiding GetBody
// only helps requests with a body, so the second attempt is caught in its trace.
func (u *Upstream) sendOnce(request *http.Request) (*http.Response, error) {
	client := http.Client{
		Transport:     &Upstream{base: onceTransport{u.base}, fixed: u.fixed, forwarded: u.forwarded, tokens: u.tokens},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(request)
}

// onceTransport is for requests whose context ends when the reply has been read.
type onceTransport struct{ base http.RoundTripper }

func (t onceTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, abort := context.WithCancelCause(request.Context())
	var written atomic.Bool
	response, err := t.base.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaderField: func(string, []string) { written.Store(true) },
		GotConn: func(got httptrace.GotConnInfo) {
			if !written.Load() {
				return
			}
			abort(errNotResent)
			// HTTP/2 looks at the context before it writes, and shares its connection. HTTP/1 does neither.
			if secure, ok := got.Conn.(*tls.Conn); !ok || secure.ConnectionState().NegotiatedProtocol != "h2" {
				got.Conn.Close()
			}
		},
	})))
	if err != nil && errors.Is(context.Cause(ctx), errNotResent) {
		err = errNotResent
	}
	return response, err
}
