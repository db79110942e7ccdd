// Package remote holds what all sources of remote tools share: credentials,
// names, filters, and the way from a call's arguments to an HTTP request and
// from its reply to text for the model.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"toolchat/internal/setting"
)

// Auth says how requests to a source prove who sends them. Each source's
// settings embed it.
type Auth struct {
	// Headers go with every request.
	Headers map[string]string `json:"headers"`
	// OAuth2 gets a token for the Authorization header with client credentials.
	OAuth2 *OAuth2 `json:"oauth2"`
	// ForwardHeaders names the headers of the client's request that are passed on.
	ForwardHeaders []string `json:"forward_headers"`
}

// framingHeaders belong to the HTTP client. It only unpacks a compressed reply
// if it asked for one itself.
var framingHeaders = []string{"Accept-Encoding", "Connection", "Content-Length", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

// IsReservedHeader reports whether the service sets the header itself.
func IsReservedHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return name == idempotencyKey || slices.Contains(framingHeaders, name)
}

// Check reports the first fault in the settings, as a *setting.Error.
func (a Auth) Check() error {
	// With two sources for one header, an end user who sent no token would act
	// with the service's own.
	setBy := map[string]string{}
	claim := func(name, key string) error {
		canonical := http.CanonicalHeaderKey(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return errors.New("write only a header's name here, such as X-Api-Key, with no colon or space")
		case IsReservedHeader(name):
			return fmt.Errorf("the service sets %s itself; remove it", canonical)
		case setBy[canonical] != "":
			return fmt.Errorf("%s is already set by %s; keep one of the two", canonical, setBy[canonical])
		}
		setBy[canonical] = key
		return nil
	}
	if a.OAuth2 != nil {
		if err := a.OAuth2.check(); err != nil {
			return setting.In(err, "oauth2")
		}
		setBy["Authorization"] = "oauth2"
	}
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		if err := claim(name, "headers"); err != nil {
			return setting.In(err, "headers", name)
		}
		if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(a.Headers[name])) {
			return setting.In(setting.Errorf(name, "the value has a line break or a control character; write it on one line"), "headers")
		}
	}
	setBy["Host"] = "the URL"
	for i, name := range a.ForwardHeaders {
		if err := claim(name, "forward_headers"); err != nil {
			return setting.In(err, "forward_headers", strconv.Itoa(i))
		}
	}
	return nil
}

// Split is for a source that acts for each end user, and wants a token also to
// list its tools, when there is no user. A header may then be both fixed and
// forwarded: the fixed value is among the service's own, and never goes with a call.
func (a Auth) Split() (own, calls Auth) {
	forwarded := Auth{ForwardHeaders: a.ForwardHeaders}
	own, calls = a, a
	own.ForwardHeaders, calls.Headers = nil, maps.Clone(a.Headers)
	maps.DeleteFunc(calls.Headers, func(name, _ string) bool { return forwarded.Sets(name) })
	if forwarded.Sets("Authorization") {
		calls.OAuth2 = nil
	}
	return own, calls
}

// CheckSplit is Check for settings that are used by way of Split.
func (a Auth) CheckSplit() error {
	own, calls := a.Split()
	return cmp.Or(own.Check(), calls.Check())
}

// Header returns the fixed value of the named header, or "".
func (a Auth) Header(name string) string {
	for key, value := range a.Headers {
		if strings.EqualFold(key, name) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Sets reports whether the named header is fixed or forwarded, so that no
// argument may set it.
func (a Auth) Sets(name string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(a.ForwardHeaders), maps.Keys(a.Headers)),
		func(key string) bool { return strings.EqualFold(key, name) })
}
