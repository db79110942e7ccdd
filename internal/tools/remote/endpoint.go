package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

const (
	idempotencyKey = "Idempotency-Key"
	// maxURLBytes is what Go's servers take, and more than most others do.
	maxURLBytes = 1 << 20
)

var errLongURL = fmt.Errorf("the arguments make a URL of more than %d MiB; send less", maxURLBytes>>20)

// Endpoint says how a call's arguments become one HTTP request.
type Endpoint struct {
	Upstream *Upstream
	Method   string
	URL      *Template
	// Params has the arguments that go outside the body, by the arguments' names.
	Params map[string]Param
	// Credentials names query parameters that no argument may set, even if the URL does not.
	Credentials []string
	// Body takes the other arguments. If it is nil, they go to the query.
	Body *Body
}

// Param is the place of one argument in a request.
type Param struct {
	In Place
	// Name is what the service calls it.
	Name  string
	Style Style
}

// Place is a part of a request. The names are OpenAPI's.
type Place string

// The places. InPath fills a placeholder, wherever in the URL that is.
const (
	InPath   Place = "path"
	InQuery  Place = "query"
	InHeader Place = "header"
	InCookie Place = "cookie"
)

// Effect returns what the method promises.
func (e *Endpoint) Effect() registry.Effect {
	if e.Method == http.MethodGet || e.Method == http.MethodHead {
		return registry.Read
	}
	return registry.Write
}

// Run is a registry.Tool's Run.
func (e *Endpoint) Run(ctx context.Context, call registry.Call) (string, error) {
	ctx, cancel := context.WithCancel(WithForwarded(ctx, call.Header))
	defer cancel()
	request, err := e.request(ctx, call)
	if err != nil {
		return "", err
	}
	effect := cmp.Or(call.Effect, e.Effect())
	send := e.Upstream.Client.Do
	if effect == registry.Write {
		send = e.Upstream.sendOnce
	}
	response, err := send(request)
	if err != nil {
		return "", Failure(err)
	}
	defer response.Body.Close()
	secrets := append(e.Upstream.secretsWith(call.Header), e.URL.secrets...)
	return reply{response, effect, secrets, e.URL.pathSecrets}.text()
}

// draft collects the parts of a request.
type draft struct {
	placeholders map[string]string
	query        []byte
	header       http.Header
	cookies      []string
	body         []argument
}

func (e *Endpoint) request(ctx context.Context, call registry.Call) (*http.Request, error) {
	d := draft{placeholders: map[string]string{}, header: http.Header{}}
	for name, value := range chat.Members(string(call.Args)) {
		if err := e.place(&d, argument{name, gjson.Parse(value)}); err != nil {
			return nil, err
		}
	}
	address, err := e.URL.expand(d.placeholders, strings.TrimPrefix(string(d.query), "&"))
	if err != nil {
		return nil, err
	}
	if len(address) > maxURLBytes {
		return nil, errLongURL
	}
	var body []byte
	if e.Body != nil {
		var contentType string
		if body, contentType, err = e.Body.encode(d.body); err != nil {
			return nil, err
		}
		setIfAny(d.header, "Content-Type", contentType)
	}
	request, err := http.NewRequestWithContext(ctx, e.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the arguments make no valid URL") // The error would quote it.
	}
	setIfAny(d.header, "Cookie", strings.Join(d.cookies, "; "))
	setIfAny(d.header, idempotencyKey, call.IdempotencyKey)
	d.header.Set("Accept", "application/json, */*;q=0.8")
	request.Header = d.header
	return request, nil
}

func setIfAny(header http.Header, name, value string) {
	if value != "" {
		header.Set(name, value)
	}
}

func (e *Endpoint) place(d *draft, a argument) error {
	param, declared := e.Params[a.name]
	switch {
	case !declared && e.Body != nil:
		d.body = append(d.body, a)
	case !declared:
		return e.addQuery(d, a, Param{Name: a.name, Style: Style{Name: Plain}})
	case a.value.Type == gjson.Null:
	case param.In == InQuery:
		return e.addQuery(d, a, param)
	case param.In == InPath:
		d.placeholders[param.Name] = param.Style.text(param.Name, a.value, escape)
	case param.In == InCookie:
		d.cookies = append(d.cookies, param.Name+"="+param.Style.text(param.Name, a.value, escape))
	default:
		text := param.Style.text(param.Name, a.value, verbatim)
		if !httpguts.ValidHeaderFieldValue(text) {
			return fmt.Errorf("the argument %q is sent as a header, so it cannot hold a line break or a control character", a.name)
		}
		d.header.Set(param.Name, text)
	}
	return nil
}

func (e *Endpoint) addQuery(d *draft, a argument, param Param) error {
	return param.Style.fields(param.Name, a.value, func(f field) error {
		isCredential := slices.ContainsFunc(e.Credentials, func(name string) bool { return overlaps(name, f.name) })
		if isCredential || e.URL.Fixes(f.name) || e.belongsToAnother(f.name, a.name) {
			return errAlreadySet(f.name)
		}
		d.query = append(append(d.query, '&'), f.encode()...)
		if len(d.query) > maxURLBytes {
			return errLongURL
		}
		return nil
	})
}

// belongsToAnother reports whether a query name that the model made up, as an
// argument or as a member of one, could overwrite another argument. That one may
// be injected.
func (e *Endpoint) belongsToAnother(name, argument string) bool {
	own, declared := e.Params[argument]
	if declared && name == own.Name {
		return false
	}
	for otherArgument, other := range e.Params {
		if otherArgument != argument && (other.In == InQuery || !declared) && overlaps(name, other.Name) {
			return true
		}
	}
	return false
}

func errAlreadySet(name string) error {
	return fmt.Errorf("%q would overwrite another value in the request; leave it out", chat.Excerpt(name))
}
