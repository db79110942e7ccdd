package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// MaxReplyBytes is how much of a reply is read, after it has been decompressed.
const MaxReplyBytes = 64 << 20

const (
	// An error page may start with much style and script.
	maxErrorPageBytes = 1 << 20
	maxErrorTextBytes = 4 << 10
)

// ErrTooLarge is ReadBody's error for a body beyond its limit.
var ErrTooLarge = errors.New("the body is too large")

// ReadBody returns a reply's body, unless that has more than limit bytes.
func ReadBody(response *http.Response, limit int64) ([]byte, error) {
	if response.ContentLength > limit && response.Body != http.NoBody {
		return nil, ErrTooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), limit)+bytes.MinRead))
	size, err := body.ReadFrom(io.LimitReader(response.Body, limit+1))
	if size > limit {
		return nil, ErrTooLarge
	}
	return body.Bytes(), err
}

// reply words a response for the model.
type reply struct {
	*http.Response
	effect  registry.Effect
	secrets []string
	// pathSecrets are only taken out of errors, which like to quote the path.
	pathSecrets []string
}

func (r reply) text() (string, error) {
	// 303 is how a write says that it is done, and where to see its result.
	if r.StatusCode/100 != 2 && (r.StatusCode != http.StatusSeeOther || r.effect != registry.Write) {
		return "", r.failure()
	}
	status := statusLine(r.StatusCode)
	body, err := ReadBody(r.Response, MaxReplyBytes)
	switch {
	case errors.Is(err, ErrTooLarge) && r.effect == registry.Read:
		return "", fmt.Errorf("the reply is larger than %d MiB; ask for less", MaxReplyBytes>>20)
	case errors.Is(err, ErrTooLarge):
		// The change was made, and an error would invite the model to make it again.
		return fmt.Sprintf("%s. The reply is larger than %d MiB and was not read.", status, MaxReplyBytes>>20), nil
	case err != nil:
		// A service that streams may send its status before it has done the work.
		return "", registry.Unconfirmed(fmt.Errorf("the service answered %s, but the reply broke off: %s", status, cause(err)))
	case len(bytes.TrimSpace(body)) == 0 || r.StatusCode == http.StatusSeeOther:
		return status + r.location(), nil
	}
	return redact(r.decode(body), r.secrets), nil
}

func (r reply) failure() error {
	page, _ := io.ReadAll(io.LimitReader(r.Body, maxErrorPageBytes)) // The status says enough, and any text is a help.
	text := r.decode(page)
	if mediaTypeOf(r.Header.Get("Content-Type")) == "text/html" {
		text = visibleText(text)
	}
	message := statusLine(r.StatusCode)
	if wait := r.Header.Get("Retry-After"); wait != "" {
		message += " (Retry-After: " + wait + ")"
	}
	if r.StatusCode/100 == 3 && r.Header.Get("Location") != "" {
		message += ". The redirect was not followed: only a tool that is safe to repeat follows one, and only on the same host."
	} else if text = strings.TrimSpace(text); text != "" {
		message += ": " + text
	}
	err := errors.New(chat.Clip(redact(message, slices.Concat(r.secrets, r.pathSecrets)), maxErrorTextBytes))

	const cloudflareNoReply, cloudflareTimeout = 520, 524
	switch r.StatusCode {
	case http.StatusBadGateway, http.StatusGatewayTimeout, cloudflareNoReply, cloudflareTimeout:
		return registry.Unconfirmed(err) // A gateway has lost sight of the request, as we might have.
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable:
		return registry.Transient(err)
	case http.StatusFound:
		if r.effect == registry.Write {
			return registry.Unconfirmed(err) // It may lead to a login page or to the result.
		}
	}
	return err
}

// location says where a reply points, without the query, which may be signed.
func (r reply) location() string {
	target, err := r.Location()
	if err != nil {
		return ""
	}
	if !SameOrigin(target, r.Request.URL) {
		return ". Location: on another host"
	}
	return ". Location: " + redact(target.EscapedPath(), slices.Concat(r.secrets, r.pathSecrets))
}

func statusLine(code int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
}

var (
	textType   = regexp.MustCompile(`^text/|[/+](json|xml|yaml)$`)
	binaryType = regexp.MustCompile(`^(image|audio|video|font)/|^application/pdf$`)
)

// decode returns the body as UTF-8, or a note if it is not text.
func (r reply) decode(body []byte) string {
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // Without a type, the bytes decide.
	charset, err := htmlindex.Get(params["charset"])
	if err != nil || charset == unicode.UTF8 {
		charset = encoding.Nop
	}
	if textType.MatchString(mediaType) || !binaryType.MatchString(mediaType) && (charset != encoding.Nop || utf8.Valid(body) && bytes.IndexByte(body, 0) < 0) {
		if text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body); err == nil {
			return string(text)
		}
	}
	return fmt.Sprintf("[%d bytes of %s, which is not text and cannot be shown]", len(body), cmp.Or(mediaType, "an unknown type"))
}

// visibleText returns the words of an HTML page.
func visibleText(page string) string {
	var words []string
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return strings.Join(words, " ")
		case html.TextToken:
			if !hidden {
				words = append(words, strings.Fields(string(tokens.Text()))...)
			}
		default:
			name, _ := tokens.TagName()
			hidden = kind == html.StartTagToken && (string(name) == "script" || string(name) == "style")
		}
	}
}
