package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/setting"
)

const (
	maxReplyBytes = 2 << 20
	// The registry retries within a second or so, which is no use if the service asks for more.
	maxRetryAfterSeconds = 2

	// operatorMust starts the advice for a failure that no other call would cure.
	operatorMust = "Do not try again; tell the user that the operator must "
)

// service is one endpoint of an outside JSON API.
type service struct {
	name     string
	endpoint *url.URL
	header   http.Header
	// key is kept out of all errors.
	key string
	// advice says what to do about a status that has a meaning of its own here.
	advice map[int]string
	client *http.Client
}

// newService returns the service at path under base, which is the value of the
// setting named option. The base may already end in path, or in a start of it.
func newService(name, option, base, path string, client *http.Client) (*service, error) {
	endpoint, err := url.Parse(strings.TrimSpace(base))
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, setting.Errorf(option, "write a URL that starts with http:// or https://")
	}
	endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	for start := path; start != ""; start = start[:strings.LastIndexByte(start, '/')] {
		if root, found := strings.CutSuffix(endpoint.Path, start); found {
			endpoint.Path = root
			break
		}
	}
	endpoint.Path += path

	var own http.Client
	if client != nil {
		own = *client
	}
	// A redirect would take a key, or the server itself, to a host that nobody chose.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"toolchat/1"}}
	return &service{name: name, endpoint: endpoint, header: header, client: &own}, nil
}

func (s *service) get(ctx context.Context, query url.Values, reply any) error {
	target := *s.endpoint
	if target.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query.Encode()
	return s.do(ctx, http.MethodGet, &target, nil, reply)
}

func (s *service) post(ctx context.Context, body, reply any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return s.do(ctx, http.MethodPost, s.endpoint, encoded, reply)
}

func (s *service) do(ctx context.Context, method string, target *url.URL, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return s.unanswered(err)
	}
	request.Header = s.header.Clone()
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return s.unanswered(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return s.unanswered(err)
	case response.StatusCode != http.StatusOK:
		return s.refusal(response, content)
	case len(content) > maxReplyBytes:
		return fmt.Errorf("the reply of %s is larger than %d MiB. Tell the user", s.name, maxReplyBytes>>20)
	case json.Unmarshal(content, reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil:
		return fmt.Errorf("the reply is not the JSON that %s sends. %scheck its URL", s.name, operatorMust)
	}
	return nil
}

// unanswered words a failure of the connection.
func (s *service) unanswered(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	mark := registry.Unconfirmed
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		mark = registry.NotSent
	}
	return mark(fmt.Errorf("%s cannot be reached (%s). Tell the user; do not guess the answer", s.name, s.quotable(err.Error())))
}

// refusal words a reply other than 200.
func (s *service) refusal(response *http.Response, content []byte) error {
	status := response.StatusCode
	what := fmt.Sprintf("%s answered %d", s.name, status)
	if reason := reasonIn(content); reason != "" {
		what += " (" + s.quotable(reason) + ")"
	}
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	switch {
	case s.advice[status] != "":
		return fmt.Errorf("%s. %s", what, s.advice[status])
	case status < http.StatusBadRequest:
		return fmt.Errorf("%s, and redirects are not followed. %scheck its URL", what, operatorMust)
	case status != http.StatusTooManyRequests && status < http.StatusInternalServerError:
		return fmt.Errorf("%s. Tell the user; do not guess the answer", what)
	case wait > maxRetryAfterSeconds:
		return fmt.Errorf("%s. Tell the user to try again in %d seconds", what, wait)
	}
	return registry.Transient(fmt.Errorf("%s. Tell the user to try again later", what))
}

// reasonIn finds the explanation in an error of Open-Meteo, Brave, Tavily, SearXNG or Wikipedia.
func reasonIn(content []byte) string {
	if !gjson.ValidBytes(content) {
		return ""
	}
	for _, reason := range gjson.GetManyBytes(content, "reason", "error.detail", "detail.error", "error", "messageTranslations.en", "message") {
		if reason.Str != "" {
			return reason.Str
		}
	}
	return ""
}

// quotable makes text that others wrote fit for an error.
func (s *service) quotable(text string) string {
	if s.key != "" {
		text = strings.NewReplacer(s.key, "[key]", url.QueryEscape(s.key), "[key]").Replace(text)
	}
	return chat.Excerpt(text)
}

// oneLine reduces all white space in text to single spaces.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
