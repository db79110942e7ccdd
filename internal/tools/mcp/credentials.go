package mcp

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolchat/internal/tools/remote"
)

// credentials are those of an HTTP server, as remote.Auth.Split divides them.
type credentials struct{ own, calls *remote.Upstream }

func newCredentials(auth remote.Auth, base http.RoundTripper) *credentials {
	own, calls := auth.Split()
	c := &credentials{own: own.Upstream(base), calls: calls.Upstream(base)}
	if calls.OAuth2 == own.OAuth2 && len(calls.Headers) == len(own.Headers) {
		c.own = c.calls // One access token serves both.
	}
	return c
}

type callKey struct{}

// forCall marks the requests made under ctx as part of one caller's call.
func forCall(ctx context.Context, forwarded http.Header) context.Context {
	return context.WithValue(remote.WithForwarded(ctx, forwarded), callKey{}, true)
}

func (c *credentials) send(request *http.Request) (*http.Response, error) {
	if request.Context().Value(callKey{}) != nil {
		return c.calls.Client.Do(request)
	}
	return c.own.Client.Do(request)
}

// redact takes out the credentials that the server has echoed. A child has none: c is nil.
func (c *credentials) redact(text string, forwarded http.Header) string {
	if c == nil {
		return text
	}
	return c.calls.Redact(text, forwarded)
}

// mask replaces in text the other values of the config that may be secrets: a
// program's variables and arguments, and the parts of a URL.
func (c Config) mask(text, dir string) string {
	variables, _ := c.variables(dir) // Without them the program has not started.
	values := slices.Collect(maps.Values(variables))
	for _, argument := range slices.Concat(c.words(), c.Args) {
		_, value, _ := strings.Cut(argument, "=")
		values = append(values, argument, value)
	}
	if address, err := url.Parse(c.address()); err == nil {
		password, _ := address.User.Password()
		values = append(values, password, address.Path)
		for _, query := range address.Query() {
			values = append(values, query...)
		}
	}
	return remote.Auth{}.Upstream(nil).Redact(text, http.Header{"": values})
}
