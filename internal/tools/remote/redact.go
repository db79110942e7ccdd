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
	// A header's value this long is taken for a secret whatever its name.
	longHeaderBytes = 12
)

var (
	secretName   = regexp.MustCompile(`(?i)(auth(orization|entication)?|key|token|secret|pass(word|wd)?|pwd|session(id)?|sig(nature)?|credentials?|jwt|appid|cookie)($|[^a-z])`)
	harmlessName = regexp.MustCompile(`(?i)^(accept.*|content-.*|user-agent|host|origin|referer|prefer|cache-control|x-requested-with|.*version|(sort|order|project|space).?key)$`)
	opaqueText   = regexp.MustCompile(`^[\w+/=.:~-]{20,}$`)
	mixedText    = regexp.MustCompile(`(?i)[a-z][0-9].*[a-z][0-9].*[a-z]`)
	// jsonDialects are the escapes that the JSON encoders of PHP, Go, .NET and Gson add.
	jsonDialects = []*strings.Replacer{
		strings.NewReplacer("/", `\/`), strings.NewReplacer("&", `\u0026`, "<", `\u003c`, ">", `\u003e`),
		strings.NewReplacer("+", `\u002B`, "&", `\u0026`), strings.NewReplacer("=", `\u003d`, "&", `\u0026`),
	}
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
			spellings = append(spellings, secret, inJSON, url.QueryEscape(secret), escape(secret), html.EscapeString(secret))
			for _, dialect := range jsonDialects {
				spellings = append(spellings, dialect.Replace(inJSON))
			}
		}
	}
	// Longest first, or a secret that holds another would be left half readable.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, spelling := range slices.Compact(spellings) {
		text = strings.ReplaceAll(text, spelling, redacted)
	}
	return text
}

// headerSecrets returns what is secret in a header that the operator wrote.
// Values such as a version or a format must stay in results.
func headerSecrets(name, value string) []string {
	if !harmlessName.MatchString(name) && (secretName.MatchString(name) || len(value) >= longHeaderBytes) {
		return secretParts(name, value)
	}
	return nil
}

// pairSecrets does the same for a query value or a cookie, which are more often plain words.
func pairSecrets(name, value string) []string {
	if !harmlessName.MatchString(name) && (secretName.MatchString(name) || isOpaque(value)) {
		return []string{value}
	}
	return nil
}

// isOpaque reports whether text looks generated.
func isOpaque(text string) bool { return opaqueText.MatchString(text) && mixedText.MatchString(text) }

// secretParts returns value and those of its parts that a service may quote alone.
func secretParts(name, value string) []string {
	parts := []string{value}
	if strings.EqualFold(name, "Cookie") {
		cookies, _ := http.ParseCookie(value) // A malformed one is still redacted whole.
		for _, cookie := range cookies {
			parts = append(parts, pairSecrets(cookie.Name, cookie.Value)...)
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
