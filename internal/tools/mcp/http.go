package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"toolchat/internal/tools/remote"
)

const (
	headerSession  = "Mcp-Session-Id"
	headerRevision = "Mcp-Protocol-Version"
	maxErrorBytes  = 64 << 10
)

// endpoint carries one session's HTTP requests. It turns whatever goes wrong
// with a request into that request's own error, in our words. The SDK would end
// the session, and every caller's calls, over one 403 or one broken body.
type endpoint struct {
	session     *session
	credentials *credentials
	url         string
	sse         bool
}

func (e *endpoint) transport() sdk.Transport {
	client := &http.Client{Transport: e}
	if e.sse {
		return &sdk.SSEClientTransport{Endpoint: e.url, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	return &sdk.StreamableClientTransport{
		Endpoint: e.url, HTTPClient: client, MaxEventSize: maxMessageBytes,
		DisableStandaloneSSE: true, // See session.listen.
		MaxRetries:           2,    // To resume the stream of a reply. A call is never posted again.
	}
}

// openStream asks for the messages that belong to no request.
func (e *endpoint) openStream(ctx context.Context, sessionID string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url, nil)
	if err != nil {
		return nil, err
	}
	// This request ends by cancellation, which must not hit a connection that has gone on to a call.
	request.Close = true
	request.Header.Set("Accept", "text/event-stream")
	if sessionID != "" {
		request.Header.Set(headerSession, sessionID)
	}
	return e.RoundTrip(request)
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	// The older transport's server says where to post.
	if own, err := url.Parse(e.url); err != nil || !remote.SameOrigin(own, request.URL) {
		return nil, &failure{reason: "the server wants its messages sent to another host", unsent: true}
	}
	request = request.Clone(request.Context())
	if revision := e.session.revision(); revision != "" && request.Header.Get(headerRevision) == "" {
		request.Header.Set(headerRevision, revision)
	}
	response, err := e.credentials.send(request)
	if err != nil {
		return nil, undelivered(err)
	}
	switch mediaType := strings.ToLower(response.Header.Get("Content-Type")); {
	case response.StatusCode/100 != 2:
		return e.refuse(request, response)
	case strings.HasPrefix(mediaType, "application/json"):
		defer response.Body.Close()
		body, err := remote.ReadBody(response, maxMessageBytes)
		if errors.Is(err, remote.ErrTooLarge) {
			return nil, errTooLarge
		} else if err != nil {
			return nil, errGarbled
		}
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	return response, nil
}

func undelivered(err error) error {
	marked := remote.Failure(err)
	return &failure{reason: strings.TrimSuffix(marked.Error(), "."), marked: marked}
}

func (e *endpoint) refuse(request *http.Request, response *http.Response) (*http.Response, error) {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status says enough, and any text is a help.
	answer := gjson.GetBytes(body, "error")
	if code := answer.Get("code").Int(); e.session.current() && code == sdk.CodeHeaderMismatch || e.session.revision() == "" && code == sdk.CodeUnsupportedProtocolVersion {
		// The SDK mends these itself.
		response.Body = io.NopCloser(bytes.NewReader(body))
		return response, nil
	}
	refused := &refusal{
		status:    response.StatusCode,
		inSession: request.Header.Get(headerSession) != "" || e.sse && request.Method == http.MethodPost,
		words:     answer.Get("message").Str,
	}
	if refused.words == "" && !strings.Contains(response.Header.Get("Content-Type"), "html") {
		refused.words = strings.TrimSpace(string(body))
	}
	return nil, refused
}
