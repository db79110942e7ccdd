package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolchat/internal/setting"
)

// check covers the settings that this package declares. The constructors of
// other packages check theirs.
func (c *Config) check() error {
	return cmp.Or(
		setting.In(checkAddress(c.Listen), "listen"),
		setting.In(checkAddress(c.MetricsListen), "metrics_listen"),
		c.checkChoices(),
		c.checkSectionFilled("keys", len(c.Keys)),
		c.checkSectionFilled("models", len(c.Models)),
		setting.In(c.Limits.check(), "limits"),
		setting.In(checkOrigins(c.CORS.Origins), "cors", "origins"),
		c.checkExposure(),
	)
}

func checkAddress(address string) error {
	if address == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%q is not an address; write host:port, such as 127.0.0.1:8080", address)
	}
	return nil
}

func (c *Config) checkChoices() error {
	switch {
	case c.Listen == "":
		return setting.Errorf("listen", "write host:port, such as 127.0.0.1:8080")
	case c.Auth != "" && c.Auth != AuthNone:
		return setting.Errorf("auth", "the only value is none; to ask callers for a key, remove it and set TOOLCHAT_API_KEY or keys")
	case c.Auth == AuthNone && c.hasKeys():
		return setting.Errorf("auth", "none contradicts the keys that are set; remove it, or remove TOOLCHAT_API_KEY and keys")
	case !slices.Contains([]string{"debug", "info", "warn", "error"}, c.LogLevel):
		return setting.Errorf("log_level", "write debug, info, warn or error")
	case c.DatabaseURL != "" && !strings.HasPrefix(c.DatabaseURL, "postgres://") && !strings.HasPrefix(c.DatabaseURL, "postgresql://"):
		return setting.Errorf("database_url", "write postgres://user:password@host/database, or leave it out to use SQLite")
	}
	return nil
}

// checkSectionFilled refuses an empty section that restricts callers, because
// it would read as "none" and act as "any".
func (c *Config) checkSectionFilled(section string, entries int) error {
	if entries == 0 && lineOf(c.document(), []string{section}) > 0 {
		return setting.Errorf(section, "this is empty, which would lift its limits on callers; add an entry or remove the line")
	}
	return nil
}

func (l Limits) check() error {
	return cmp.Or(
		positive("max_steps", l.MaxSteps),
		positive("max_calls", l.MaxCalls),
		positive("max_run_tokens", l.MaxRunTokens),
		positive("run_timeout", l.RunTimeout),
		positive("max_concurrent_runs", l.MaxConcurrentRuns),
		positive("max_body_bytes", l.MaxBodyBytes),
		positive("approval_ttl", l.ApprovalTTL),
		positive("drain_timeout", l.DrainTimeout),
		l.checkRanges(),
	)
}

func positive[T ~int | ~int64](key string, value T) error {
	if value <= 0 {
		return setting.Errorf(key, "write a value above zero, or remove the line for the default")
	}
	return nil
}

func (l Limits) checkRanges() error {
	switch {
	case l.MaxRepeats < 2:
		return setting.Errorf("max_repeats", "write 2 or more; 1 would stop a run at its first call")
	case l.Lease < 200*time.Millisecond:
		return setting.Errorf("lease", "write 200ms or more, such as 15s")
	case l.Retention < 0:
		return setting.Errorf("retention", "write a time such as 30d, or 0 to keep runs for ever")
	case l.MaxBufferedBytes < l.MaxBodyBytes:
		return setting.Errorf("max_buffered_bytes", "write at least max_body_bytes (%d), or the largest request never fits", l.MaxBodyBytes)
	}
	return nil
}

func checkOrigins(origins []string) error {
	for i, origin := range origins {
		parsed, err := url.Parse(origin)
		if origin != "*" && (err != nil || parsed.Host == "" || origin != parsed.Scheme+"://"+parsed.Host) {
			return setting.Errorf(strconv.Itoa(i), "write a scheme and a host with no path or last slash, such as https://app.example.com")
		}
	}
	return nil
}

func (c *Config) hasKeys() bool { return c.APIKey != "" || len(c.Keys) > 0 }

// checkExposure keeps a service that nobody guards off the network.
func (c *Config) checkExposure() error {
	host, port, _ := net.SplitHostPort(c.Listen)
	ip, _ := netip.ParseAddr(host)
	if ip.IsLoopback() || strings.EqualFold(host, "localhost") || c.hasKeys() || c.Auth == AuthNone {
		return nil
	}
	command := "toolchat --listen " + c.Listen
	if c.Path != "" {
		command += " --config " + strconv.Quote(c.Path)
	}
	return setting.Errorf("listen", `%s is open to other machines, and no key is set. Set one:

    export TOOLCHAT_API_KEY=$(openssl rand -hex 24)
    %s

With Docker, export it likewise and add: -e TOOLCHAT_API_KEY

    docker run -p %[3]s:%[3]s -e TOOLCHAT_API_KEY -e OPENAI_API_KEY toolchat

Clients send it as "Authorization: Bearer <key>". Behind a gateway that checks callers, set TOOLCHAT_AUTH=none instead`,
		c.Listen, command, port)
}
