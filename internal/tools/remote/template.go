package remote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Template is a URL with {placeholders} in its path and query values. Whatever
// fills them, the URL keeps its host, its path segments and its query names.
type Template struct {
	origin   string
	segments []pattern
	query    []queryPattern
	secrets  []string
	// pathSecrets are segments that look like a webhook's key. They may as well be ids.
	pathSecrets []string
}

// pattern alternates escaped text and placeholders' names, and starts and ends with text.
type pattern []string

type queryPattern struct {
	name string
	pair pattern // The whole of name=value.
}

var (
	templateParts = regexp.MustCompile(`(?s)^([^/?]*//[^/?]*)([^?]*)\??(.*)$`)
	placeholder   = regexp.MustCompile(`\{([^{}]+)\}`)
	// needsEscape finds what may not stand in a URL. If any were left, net/url
	// would escape the path anew, and so turn an argument's %2F into a slash.
	needsEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~!$&'()*+,;=:@/?-]`)
)

// ParseTemplate checks and parses a URL. Its errors do not quote the URL, which
// may hold a key.
func ParseTemplate(text string) (*Template, error) {
	errNoURL := errors.New("write a full address that starts with http:// or https://")
	parts := templateParts.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, errNoURL
	}
	origin, err := url.Parse(parts[1])
	switch {
	case strings.ContainsAny(parts[1], "{}"):
		return nil, errors.New("the host cannot hold a {placeholder}, since arguments must not choose where a request goes; write it out")
	case strings.Contains(text, "#"):
		return nil, errors.New("the part after # is never sent; remove it, or write %23")
	case err != nil || !isWebURL(origin):
		return nil, errNoURL
	}
	t := &Template{origin: parts[1]}
	if user := origin.User; user != nil {
		password, _ := user.Password()
		t.secrets = secretParts("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for _, segment := range strings.Split(parts[2], "/")[1:] {
		parsed, err := parsePattern(segment)
		if err != nil {
			return nil, err
		}
		t.segments = append(t.segments, parsed)
		if len(parsed) == 1 && isOpaque(segment) {
			t.pathSecrets = append(t.pathSecrets, segment)
		}
	}
	for pair := range strings.SplitSeq(parts[3], "&") {
		if err := t.addQuery(pair); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *Template) addQuery(pair string) error {
	parsed, err := parsePattern(pair)
	if err != nil || pair == "" {
		return err
	}
	name, value, hasValue := strings.Cut(parsed[0], "=")
	if !hasValue && len(parsed) > 1 {
		return errors.New("a {placeholder} in the query must be a value, as in ?q={text}")
	}
	// Neither can fail: parsePattern has escaped each stray %.
	name, _ = url.QueryUnescape(name)
	value, _ = url.QueryUnescape(value)
	t.query = append(t.query, queryPattern{name, parsed})
	if len(parsed) == 1 {
		t.secrets = append(t.secrets, pairSecrets(name, value)...)
	}
	return nil
}

func parsePattern(text string) (pattern, error) {
	var parsed pattern
	for {
		literal, found := text, placeholder.FindStringSubmatchIndex(text)
		if found != nil {
			literal = text[:found[0]]
		}
		if strings.ContainsAny(literal, "{}") {
			return nil, errors.New("a brace has no partner; write a placeholder as {name}, and a plain brace as %7B or %7D")
		}
		parsed = append(parsed, needsEscape.ReplaceAllStringFunc(literal, func(match string) string {
			if len(match) > 1 && match[0] == '%' {
				return match
			}
			return escape(match)
		}))
		if found == nil {
			return parsed, nil
		}
		parsed, text = append(parsed, text[found[2]:found[3]]), text[found[1]:]
	}
}

// escape leaves only the characters that mean nothing anywhere in a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// Placeholders returns the names in braces, in order and each once.
func (t *Template) Placeholders() []string {
	var names []string
	patterns := slices.Clone(t.segments)
	for _, query := range t.query {
		patterns = append(patterns, query.pair)
	}
	for _, p := range patterns {
		for i := 1; i < len(p); i += 2 {
			if !slices.Contains(names, p[i]) {
				names = append(names, p[i])
			}
		}
	}
	return names
}

// Fixes reports whether the URL itself sets the query parameter.
func (t *Template) Fixes(name string) bool {
	return slices.ContainsFunc(t.query, func(query queryPattern) bool { return overlaps(query.name, name) })
}

// overlaps reports whether some server would let one query name overwrite the
// other. Many ignore case, and many read a[b] and a[] as parts of a.
func overlaps(a, b string) bool {
	a, b = foldName(a), foldName(b)
	return a == b || strings.HasPrefix(a, b+"[") || strings.HasPrefix(b, a+"[")
}

// foldName also does as PHP does, which reads a.b and "a b" as a_b.
func foldName(name string) string {
	name, _, _ = strings.Cut(strings.TrimSpace(name), "\x00")
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, ".", "_"), " ", "_"))
}

// expand fills the placeholders with values and appends query. Both are escaped already.
func (t *Template) expand(values map[string]string, query string) (string, error) {
	address := t.origin
	for _, segment := range t.segments {
		text, err := segment.fill(values)
		if err != nil {
			return "", err
		}
		if err := segment.checkInPath(text, values); err != nil {
			return "", err
		}
		address += "/" + text
	}
	var pairs []string
	for _, q := range t.query {
		text, err := q.pair.fill(values)
		if err == nil {
			pairs = append(pairs, text)
		} else if !q.isOnlyPlaceholder() {
			return "", err
		}
	}
	if query != "" {
		pairs = append(pairs, query)
	}
	if len(pairs) > 0 {
		address += "?" + strings.Join(pairs, "&")
	}
	return address, nil
}

// isOnlyPlaceholder reports whether the pair can be left out without losing
// anything that the operator wrote in its value.
func (q queryPattern) isOnlyPlaceholder() bool {
	_, before, _ := strings.Cut(q.pair[0], "=")
	return len(q.pair) == 3 && before == "" && q.pair[2] == ""
}

func (p pattern) fill(values map[string]string) (string, error) {
	text := p[0]
	for i := 1; i < len(p); i += 2 {
		value, given := values[p[i]]
		if !given {
			return "", fmt.Errorf("the argument %q is needed for the URL; give it a value", p[i])
		}
		text += value + p[i+1]
	}
	return text, nil
}

// checkInPath refuses the values that escaping cannot make safe: servers
// resolve . and .. however they are spelled, and merge or trim empty segments.
func (p pattern) checkInPath(filled string, values map[string]string) error {
	plain, _ := url.PathUnescape(filled)
	plain, _, _ = strings.Cut(plain, ";") // Java's servers drop what follows.
	for i := 1; i < len(p); i += 2 {
		if values[p[i]] == "" || plain == "." || plain == ".." {
			return fmt.Errorf(`the argument %q is part of a URL's path, so it cannot be empty, "." or ".."; give another value`, p[i])
		}
	}
	return nil
}
