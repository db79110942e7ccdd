package remote

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolchat/internal/chat"
)

const (
	redacted = "[redacted]"
	// Shorter values turn up in results by chance, and replacing them would garble those.
	minSecretBytes = 6
	// A value this long is taken for a secret whatever its name.
	opaqueBytes = 16
)

var (
	secretName   = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|pass|pwd|session|sig|credential|jwt|appid`)
	harmlessName = regexp.MustCompile(`(?i)^(accept.*|content-.*|user-agent|host|origin|referer|prefer|cache-control|.*version)$`)
	opaqueValue  = regexp.MustCompile(`^[^\s,]*[0-9][^\s,]*$`)
)

// Redact replaces the credentials that a service has echoed in text: the
// configured ones, the access token, and the given forwarded headers.
func (u *Upstream) Redact(text string, forwarded http.Header) string {
	return redact(text, u.secretsWith(forwarded))
}

func (u *Upstream) secretsWith(forwarded http.Header) []string {
	secrets := slices.Clone(u.secrets)
	if u.tokens != nil {
		secrets = append(secrets, u.tokens.secrets()...)
	}
	for name, values := range forwarded {
		for _, value := range values {
			secrets = append(secrets, secretParts(name, value)...)
		}
	}
	return secrets
}

func redact(text string, secrets []string) string {
	var spellings []string
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			quoted := chat.Quote(secret)
			inJSON := quoted[1 : len(quoted)-1]
			spellings = append(spellings, secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(secret), escape(secret), html.EscapeString(secret))
		}
	}
	// Longest first, or a secret that holds another would be left half readable.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, spelling := range slices.Compact(spellings) {
		text = strings.ReplaceAll(text, spelling, redacted)
	}
	return text
}

// fixedSecrets returns what is secret in a header or query value that the
// operator wrote. Values such as a version or a format must stay in results.
func fixedSecrets(name, value string) []string {
	if secretName.MatchString(name) || len(value) >= opaqueBytes && !harmlessName.MatchString(name) && opaqueValue.MatchString(value) {
		return secretParts(name, value)
	}
	return nil
}

// secretParts returns value and those of its parts that a service may quote alone.
func secretParts(name, value string) []string {
	parts := []string{value}
	if strings.EqualFold(name, "Cookie") {
		cookies, _ := http.ParseCookie(value) // A malformed one is still redacted whole.
		for _, cookie := range cookies {
			parts = append(parts, fixedSecrets(cookie.Name, cookie.Value)...)
		}
	} else if scheme, credential, found := strings.Cut(value, " "); found {
		parts = append(parts, strings.TrimSpace(credential))
		if decoded, err := base64.StdEncoding.DecodeString(credential); err == nil && strings.EqualFold(scheme, "Basic") {
			user, password, _ := strings.Cut(string(decoded), ":")
			parts = append(parts, cmp.Or(password, user)) // Some services take their key as the user's name.
		}
	}
	return parts
}
