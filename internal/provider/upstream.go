package provider

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/setting"
)

const (
	openAIBaseURL        = "https://api.openai.com/v1"
	defaultTimeout       = 5 * time.Minute
	defaultIdleTimeout   = 2 * time.Minute
	defaultRetries       = 2
	defaultMaxReplyBytes = 16 << 20
	maxRetries           = 10
	// localTimeout allows for a long prompt on a CPU, behind other requests.
	localTimeout = 15 * time.Minute
)

// upstream is one provider with its settings checked.
type upstream struct {
	name          string
	profile       profile
	wire          wire
	header        http.Header
	query         string
	extraBody     string
	secrets       []string
	timeout       time.Duration
	idleTimeout   time.Duration
	retries       int
	maxReplyBytes int
	transport     http.RoundTripper
	observer      Observer

	// local is set if the address can change, and current is then the last one seen.
	local   Local
	current atomic.Pointer[endpoint]
	catalog catalog
}

func newUpstream(name string, config Config, s Settings) (*upstream, error) {
	if config.BaseURL = strings.TrimSpace(config.BaseURL); config.BaseURL == "" && name == Default {
		config.BaseURL = openAIBaseURL
	}
	base, err := url.Parse(config.BaseURL)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, setting.Errorf("base_url", "must be an http or https URL, such as %s", openAIBaseURL)
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	up := upstreamWithDefaults(name, config, s)
	if up.profile, err = chooseProfile(config.Profile, base); err != nil {
		return nil, err
	}
	if config.Wire == "responses" || config.Wire == "" && up.profile.name == openAIProfile && isOpenAI(base) {
		up.wire = responsesWire{}
	}
	key := strings.TrimSpace(config.APIKey)
	up.takeCredentials(key, config.Headers, base)
	up.query = base.RawQuery
	// People paste the URL that the provider's examples post to.
	path := strings.TrimSuffix(strings.TrimRight(base.EscapedPath(), "/"), "/chat/completions")
	up.current.Store(newEndpoint(up, base.Scheme+"://"+base.Host+path, key))
	return up, nil
}

func newLocalUpstream(s Settings) *upstream {
	up := upstreamWithDefaults("local", Config{Timeout: localTimeout, IdleTimeout: localTimeout}, s)
	up.profile, _ = chooseProfile(localProfile, nil) // The name is in the table.
	up.local = s.Local
	if s.Local == nil {
		up.local = noLocal{}
	}
	return up
}

func upstreamWithDefaults(name string, config Config, s Settings) *upstream {
	return &upstream{
		name:          name,
		wire:          chatWire{},
		header:        http.Header{"User-Agent": {"toolchat"}},
		extraBody:     string(config.ExtraBody),
		timeout:       cmp.Or(config.Timeout, defaultTimeout),
		idleTimeout:   cmp.Or(config.IdleTimeout, defaultIdleTimeout),
		retries:       *cmp.Or(config.Retries, new(defaultRetries)),
		maxReplyBytes: cmp.Or(config.MaxReplyBytes, defaultMaxReplyBytes),
		transport:     s.HTTP,
		observer:      s.Observer,
		catalog:       catalog{turn: make(chan struct{}, 1)},
	}
}

func (c Config) check() error {
	switch {
	case c.Wire != "" && c.Wire != "chat" && c.Wire != "responses":
		return setting.Errorf("wire", "must be chat or responses")
	case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(c.APIKey)):
		return setting.Errorf("api_key", "must be one line with no control characters")
	case c.Timeout < 0:
		return setting.Errorf("timeout", "must be positive, such as 5m")
	case c.IdleTimeout < 0:
		return setting.Errorf("idle_timeout", "must be positive, such as 2m")
	case c.Retries != nil && (*c.Retries < 0 || *c.Retries > maxRetries):
		return setting.Errorf("retries", "must be from 0 to %d", maxRetries)
	case c.MaxReplyBytes < 0:
		return setting.Errorf("max_reply_bytes", "must be positive")
	}
	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)) {
			return setting.In(setting.Errorf(name, "must be a header's name with a value of one line"), "headers")
		}
	}
	return checkExtraBody(c.ExtraBody)
}

func checkExtraBody(extra jsontext.Value) error {
	if len(extra) == 0 || extra.Kind() == 'n' {
		return nil
	}
	if extra.Kind() != '{' || !extra.IsValid() {
		return setting.Errorf("extra_body", "must be a mapping, such as {top_k: 20}")
	}
	for name := range chat.Members(string(extra)) {
		if slices.Contains(reservedMembers, name) {
			return setting.In(setting.Errorf(name, "is set by the service for each request; remove it"), "extra_body")
		}
	}
	return nil
}

// takeCredentials sets the headers and notes all that an error must not quote.
func (up *upstream) takeCredentials(key string, headers map[string]string, base *url.URL) {
	up.secrets = []string{key}
	if password, set := base.User.Password(); set {
		basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
		up.header.Set("Authorization", "Basic "+basic)
		up.secrets = append(up.secrets, password, basic)
	}
	for name, value := range headers {
		up.header.Set(name, strings.TrimSpace(value))
		up.secrets = append(up.secrets, strings.Fields(value)...)
	}
	for _, values := range base.Query() {
		up.secrets = append(up.secrets, values...)
	}
}

// endpoint returns the provider's present address, or a problem if it has none yet.
func (up *upstream) endpoint() (*endpoint, error) {
	current := up.current.Load()
	if up.local == nil {
		return current, nil
	}
	baseURL, key, err := up.local.Endpoint()
	if err != nil {
		return nil, err
	}
	if current == nil || current.baseURL != baseURL || current.key != key {
		current = newEndpoint(up, baseURL, key)
		up.current.Store(current)
	}
	return current, nil
}

type noLocal struct{}

func (noLocal) Endpoint() (string, string, error) {
	return "", "", problem.New(problem.ModelNotReady, "No model is set up. Set OPENAI_API_KEY or OPENAI_BASE_URL and restart the service.")
}
