// Package provider asks models for replies, over chat completions or OpenAI's
// Responses API, and absorbs the ways in which providers differ and fail.
package provider

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
)

// Default is the key in Settings.Providers of the provider that serves models
// which name none.
const Default = "default"

// Config is one entry of `providers`.
type Config struct {
	// BaseURL is the part before /chat/completions. Only the default provider
	// may leave it empty, which means OpenAI.
	BaseURL string `json:"base_url"`
	// APIKey is sent as a bearer token.
	APIKey string `json:"api_key"`
	// Profile names the provider's known habits. By default BaseURL chooses it.
	Profile string `json:"profile"`
	// Wire is "chat" or "responses". By default only OpenAI gets "responses".
	Wire string `json:"wire"`
	// Headers are sent with every request.
	Headers map[string]string `json:"headers"`
	// ExtraBody is an object whose members are added to every request, unless
	// the client sets the same one.
	ExtraBody jsontext.Value `json:"extra_body"`
	// Timeout is how long the model may stay silent before its first output,
	// which without streaming is the whole reply. The default is 5 minutes.
	Timeout time.Duration `json:"timeout"`
	// IdleTimeout is how long it may stay silent after that. The default is 2 minutes.
	IdleTimeout time.Duration `json:"idle_timeout"`
	// Retries is how often a call that failed in passing is repeated. The default is 2.
	Retries *int `json:"retries"`
	// MaxReplyBytes caps one reply. The default is 16 MiB.
	MaxReplyBytes int `json:"max_reply_bytes"`
}

// ModelConfig is one entry of `models`.
type ModelConfig struct {
	// Provider is a key of `providers`; by default, the default provider.
	Provider string `json:"provider"`
	// Name is the provider's name for the model; by default, the entry's key.
	Name string `json:"name"`
	// Fallback lists other entries to try, in order, when this one fails.
	Fallback []string `json:"fallback"`
	// System goes after the service's system prompt and before the client's messages.
	System string `json:"system"`
	// Tools are names or globs of the tools that the model may use. Nil is not set.
	Tools []string `json:"tools"`
}

// Local is a model server that the service runs itself.
type Local interface {
	// Endpoint returns a *problem.Error until the model is ready.
	Endpoint() (baseURL, apiKey string, err error)
}

// Settings is all that a Router is made from.
type Settings struct {
	Providers map[string]Config
	// Models, if not empty, are the only models that clients may name.
	Models map[string]ModelConfig
	// DefaultModel serves requests that name no model.
	DefaultModel string
	// System goes before every conversation.
	System string
	// Local is the default provider if Providers has none. It may be nil.
	Local Local
	// Observer may be nil.
	Observer Observer
	// HTTP carries the requests. If it is nil, the Router makes a pool of its own.
	HTTP http.RoundTripper
}

// NeedsLocal reports whether a request could reach the local model: no default
// provider is set, and there is no provider at all or a model that names none.
func (s Settings) NeedsLocal() bool {
	if _, set := s.Providers[Default]; set {
		return false
	}
	for _, model := range s.Models {
		if model.Provider == "" || model.Provider == Default {
			return true
		}
	}
	return len(s.Providers) == 0
}

// Observer is told of every HTTP request for a reply.
type Observer interface {
	// ModelCall returns the context for the request and a function to call at its end.
	ModelCall(ctx context.Context, call Call) (context.Context, func(Outcome))
}

// Call describes one request to a model.
type Call struct {
	// Provider is the provider's name in the settings, or "local".
	Provider string
	Profile  string
	// Model is the name that is sent, which a client may have made up.
	Model string
	// Label is fit for a metric: a configured or listed name, or else "_other".
	Label  string
	Stream bool
}

// Outcome says how a Call ended.
type Outcome struct {
	// Code is empty if the call succeeded or was cancelled.
	Code      problem.Code
	Cancelled bool
	Usage     chat.Usage
	// FirstChunk is the wait for the first event of a stream, or else zero.
	FirstChunk time.Duration
	// These three are the provider's own words.
	ResponseID    string
	ResponseModel string
	FinishReason  string
}
