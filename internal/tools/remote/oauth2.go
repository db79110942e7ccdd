package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"toolchat/internal/setting"
)

// OAuth2 is the client-credentials grant.
type OAuth2 struct {
	// TokenURL is the authorization server's token endpoint.
	TokenURL string `json:"token_url"`
	// ClientID names this service there.
	ClientID string `json:"client_id"`
	// ClientSecret is its password.
	ClientSecret string `json:"client_secret"`
	// Scopes are the rights to ask for.
	Scopes []string `json:"scopes"`
	// Params are further fields of the token request, such as audience.
	Params map[string]string `json:"params"`
}

func (o *OAuth2) check() error {
	switch address, err := url.Parse(o.TokenURL); {
	case err != nil || !isWebURL(address):
		return setting.Errorf("token_url", "write the token endpoint's address, such as https://login.example.com/oauth/token")
	case o.ClientID == "":
		return setting.Errorf("client_id", "add the client's id")
	case o.ClientSecret == "":
		return setting.Errorf("client_secret", `add the client's secret, such as "${CLIENT_SECRET}"`)
	}
	return nil
}

// tokens keeps one source's access token. The library's own cache would make a
// call wait for a stalled token endpoint beyond its timeout.
type tokens struct {
	config clientcredentials.Config
	client *http.Client
	// turn lets one call fetch a token for all that wait.
	turn    chan struct{}
	current atomic.Pointer[oauth2.Token]
	// previous may still come back in a reply that is under way.
	previous atomic.Pointer[oauth2.Token]
}

func newTokens(settings *OAuth2, base http.RoundTripper) *tokens {
	params := url.Values{}
	for name, value := range settings.Params {
		params.Set(name, value)
	}
	return &tokens{
		config: clientcredentials.Config{
			TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: settings.ClientSecret,
			Scopes: settings.Scopes, EndpointParams: params,
		},
		client: &http.Client{Transport: base, CheckRedirect: stayOnOrigin},
		turn:   make(chan struct{}, 1),
	}
}

func (t *tokens) get(ctx context.Context) (*oauth2.Token, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	old := t.current.Load()
	token, err := oauth2.ReuseTokenSource(old, t.config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, t.client))).Token()
	if err != nil {
		return nil, &tokenError{err}
	}
	if token != old {
		t.drop(old)
		t.current.Store(token)
	}
	return token, nil
}

// drop makes the next call get a new token, unless another call has done so.
func (t *tokens) drop(token *oauth2.Token) {
	if token != nil {
		t.previous.Store(token)
		t.current.CompareAndSwap(token, nil)
	}
}

func (t *tokens) secrets() []string {
	found := []string{t.config.ClientSecret}
	for _, token := range []*oauth2.Token{t.current.Load(), t.previous.Load()} {
		if token != nil {
			found = append(found, token.AccessToken)
		}
	}
	return found
}

// tokenError words a failure to get a token. The library's text quotes the
// endpoint's reply, which may quote the secret.
type tokenError struct{ cause error }

var standardErrorCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]+$`)

func (e *tokenError) Unwrap() error { return e.cause }

func (e *tokenError) Error() string {
	const prefix = "no OAuth2 token could be had: "
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](e.cause); ok {
		text := prefix + "the token endpoint answered " + statusLine(refusal.Response.StatusCode)
		if standardErrorCode.MatchString(refusal.ErrorCode) {
			text += fmt.Sprintf(" (%s)", refusal.ErrorCode)
		}
		return text
	}
	if _, ok := errors.AsType[*url.Error](e.cause); ok {
		return prefix + cause(e.cause)
	}
	return prefix + "the token endpoint's reply holds none"
}
