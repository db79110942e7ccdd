package remote

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

const maxRedirects = 5

// NewTransport returns the pool of connections that all remote tools share.
// How long a reply may take is up to each call's context.
func NewTransport() *http.Transport {
	const connectTimeout = 10 * time.Second
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConns:        1024,
		MaxIdleConnsPerHost: 256,
		// A write that meets a connection just as the server closes it ends as
		// outcome_unknown. Node, Apache and uvicorn close theirs after 5 s.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

type forwardedKey struct{}

// WithForwarded returns a context whose requests carry the end user's headers,
// as far as the client's Auth names them.
func WithForwarded(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, forwardedKey{}, header)
}

// Client returns a client that adds the credentials to each request, and that
// follows no redirect to another host, port or scheme. Give its errors to Failure.
func (a Auth) Client(base http.RoundTripper) *http.Client { return a.Upstream(base).Client }

// Upstream is a service as seen with one set of credentials.
type Upstream struct {
	// Client is what Auth.Client describes.
	Client *http.Client

	base      http.RoundTripper
	fixed     http.Header
	forwarded []string
	tokens    *tokens
	secrets   []string
}

// Upstream is Client for those who also need to Redact.
func (a Auth) Upstream(base http.RoundTripper) *Upstream {
	u := &Upstream{base: base, fixed: http.Header{}, forwarded: a.ForwardHeaders}
	for name, value := range a.Headers {
		u.fixed.Set(name, strings.TrimSpace(value))
		u.secrets = append(u.secrets, headerSecrets(name, strings.TrimSpace(value))...)
	}
	if a.OAuth2 != nil {
		u.tokens = newTokens(a.OAuth2, base)
	}
	u.Client = &http.Client{Transport: u, CheckRedirect: stayOnOrigin}
	return u
}

// RoundTrip sends a copy of request with the credentials.
func (u *Upstream) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// A request that a redirect led to was preceded by one that did arrive.
	first := request.Response == nil
	var token *oauth2.Token
	if u.tokens != nil {
		var err error
		if token, err = u.tokens.get(ctx); err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, &deliveryError{err, first}
		}
	}

	var dialed, connected atomic.Bool
	request = request.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	u.authorize(request, token)
	response, err := u.base.RoundTrip(request)
	if err != nil {
		return nil, &deliveryError{err, first && dialed.Load() && !connected.Load()}
	}
	if token != nil && response.StatusCode == http.StatusUnauthorized {
		u.tokens.drop(token)
	}
	return response, nil
}

func (u *Upstream) authorize(request *http.Request, token *oauth2.Token) {
	header := request.Header
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", "toolchat")
	}
	forwarded, _ := request.Context().Value(forwardedKey{}).(http.Header)
	for _, name := range u.forwarded {
		header.Del(name)
		for _, value := range forwarded.Values(name) {
			header.Add(name, value)
		}
	}
	for name, values := range u.fixed {
		header.Set(name, values[0])
	}
	request.Host = cmp.Or(u.fixed.Get("Host"), request.Host)
	if token != nil {
		token.SetAuthHeader(request)
	}
}

// stayOnOrigin hands back a redirect that would take credentials elsewhere.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || !SameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// SameOrigin reports whether two addresses have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) &&
		cmp.Or(a.Port(), defaultPorts[a.Scheme]) == cmp.Or(b.Port(), defaultPorts[b.Scheme])
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func isWebURL(address *url.URL) bool {
	return defaultPorts[address.Scheme] != "" && address.Hostname() != ""
}
