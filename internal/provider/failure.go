package provider

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

const (
	maxErrorBytes = 64 << 10
	maxQuoteBytes = 600
)

// failureKind says what a failure means for the next step.
type failureKind int

const (
	serverError  failureKind = iota // Worth another try, as are the next five.
	brokenReply                     // A 200 that holds no usable reply.
	badSample                       // The provider could not parse what its model wrote.
	unreachable                     // No connection, or one that broke.
	busy                            // Rate-limited or overloaded.
	silent                          // One of our timeouts.
	rejected                        // The request is at fault.
	overflow                        // The request is too long.
	unauthorized                    // From here on, only another model can help.
	outOfQuota
	noSuchModel
	misaddressed
	oversized
)

// failure is one request to a provider that went wrong.
type failure struct {
	kind   failureKind
	status int
	// message is for the client. It may quote the provider, and so secrets.
	message string
	param   string
	// clues is all that the provider said about the fault, in lower case.
	clues      string
	retryAfter time.Duration
	// shouldRetry is the provider's own verdict: "true", "false" or "".
	shouldRetry string
	cause       error
	// known is set instead of all else if there was no provider to ask.
	known *problem.Error
}

// Error holds nothing that the provider wrote, so it is fit for a log.
func (f *failure) Error() string {
	switch {
	case f.cause != nil:
		return f.cause.Error()
	case f.status != 0:
		return "the provider reported status " + strconv.Itoa(f.status)
	}
	return "the provider gave no usable reply"
}

func (f *failure) code() problem.Code {
	if f.known != nil {
		return f.known.Code
	}
	return outcomes[f.kind].code
}

func (f *failure) transient() bool {
	if f.known != nil || f.kind == outOfQuota {
		return false
	}
	return f.shouldRetry == "true" || f.shouldRetry != "false" && f.kind <= silent
}

var outcomes = map[failureKind]struct {
	code problem.Code
	what string
}{
	serverError:  {problem.ProviderError, "failed"},
	brokenReply:  {problem.ProviderError, "sent a reply that cannot be used"},
	badSample:    {problem.ProviderError, "could not parse its model's tool call"},
	unreachable:  {problem.ProviderUnavailable, "could not be reached"},
	busy:         {problem.ProviderUnavailable, "is rate-limited or overloaded"},
	silent:       {problem.ProviderTimeout, "did not answer in time"},
	rejected:     {problem.ProviderRejected, "refused the request"},
	overflow:     {problem.ContextOverflow, "finds the conversation too long for the model, and no more of it can be left out"},
	unauthorized: {problem.ProviderAuth, "refused the service's credentials; check its API key and that key's rights"},
	outOfQuota:   {problem.ProviderQuota, "reports that the account's quota or credit is spent"},
	noSuchModel:  {problem.ProviderError, "does not have the model"},
	misaddressed: {problem.ProviderError, "does not serve this API at its base URL; check the URL, which usually ends in /v1"},
	oversized:    {problem.ProviderError, "sent a reply larger than max_reply_bytes"},
}

// failureOf explains an error from a request that was made under ctx.
func failureOf(ctx context.Context, err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	if errors.Is(context.Cause(ctx), errSilent) {
		return &failure{kind: silent, cause: errSilent}
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &failure{kind: unreachable, message: "its certificate is not trusted", cause: certificate, shouldRetry: "false"}
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		if network.Op == "dial" {
			return &failure{kind: unreachable, message: "no connection could be made; check its base URL and that it is running", cause: network}
		}
		return &failure{kind: brokenReply, message: "the connection broke", cause: network}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &failure{kind: brokenReply, message: "the connection closed early", cause: io.ErrUnexpectedEOF}
	}
	// Other errors quote what the provider sent.
	return &failure{kind: brokenReply, message: "it broke off or does not follow the protocol", cause: fmt.Errorf("unreadable response (%T)", err)}
}

// problem words a failure for the client. The target is nil if no model was asked.
func (up *upstream) problem(f *failure, to *target) *problem.Error {
	if f.known != nil {
		return f.known
	}
	detail := fmt.Sprintf("Provider %q %s", up.name, outcomes[f.kind].what)
	if f.status != 0 {
		detail += fmt.Sprintf(" (status %d)", f.status)
	}
	if f.message != "" && f.kind != unauthorized { // Providers echo the key there, in part or whole.
		detail += ": " + chat.Clip(up.redact(f.message), maxQuoteBytes)
	}
	err := problem.New(f.code(), "%s.", strings.TrimSuffix(detail, "."))
	err.Retryable, err.RetryAfter, err.Cause = f.transient(), f.retryAfter, f
	switch {
	case f.kind == noSuchModel && to != nil && !to.configured:
		err.Code, err.Field = problem.UnknownModel, "model"
	case f.kind == overflow:
		err.Field = "messages"
	case f.kind == rejected:
		err.Field = clientFields[f.param]
		if strings.Contains(f.clues, "/v1/responses") {
			err.Detail += " The provider setting `wire: responses` selects that API."
		}
	}
	return err
}

// clientFields gives the request field behind each parameter that providers name.
var clientFields = map[string]string{
	"temperature": "temperature", "top_p": "top_p", "stop": "stop", "seed": "seed", "tool_choice": "tool_choice",
	"max_tokens": "max_tokens", "max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens",
	"reasoning_effort": "reasoning_effort", "reasoning.effort": "reasoning_effort", "parallel_tool_calls": "parallel_tool_calls",
	"response_format": "response_format", "text.format": "response_format",
}

var keyShapes = regexp.MustCompile(`\b(sk-|gsk_|AIza|Bearer )[\w*.-]{6,}`)

func (up *upstream) redact(text string) string {
	const mask, shortestSecret = "[redacted]", 4
	secrets := slices.Clone(up.secrets)
	if at := up.current.Load(); at != nil {
		secrets = append(secrets, at.key)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // One may hold another.
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, mask)
		}
	}
	return strings.ToValidUTF8(keyShapes.ReplaceAllString(text, mask), "\uFFFD")
}
