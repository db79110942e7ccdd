package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"toolchat/internal/chat"
	"toolchat/internal/tools/remote"
)

// Swagger 2 lists a body, or its fields, among the parameters.
const (
	inBody remote.Place = "body"
	inForm remote.Place = "formdata"
)

type parameter struct {
	*node
	in   remote.Place
	name string
}

// parameterKey is what makes two parameters the same.
type parameterKey struct {
	in   remote.Place
	name string
}

func parameterAt(n *node) parameter {
	return parameter{n, remote.Place(strings.ToLower(n.get("in").word())), n.get("name").word()}
}

func (p parameter) key() parameterKey {
	if p.in == remote.InHeader {
		return parameterKey{p.in, strings.ToLower(p.name)}
	}
	return parameterKey{p.in, p.name}
}

// parametersOf returns the path's parameters and the operation's, which win.
// The URL decides which are in the path, since documents forget or misplace those.
func parametersOf(o *operation, template *remote.Template) ([]parameter, error) {
	var parameters []parameter
	position := map[parameterKey]int{}
	placeholders := template.Placeholders()
	for _, name := range placeholders {
		position[parameterKey{remote.InPath, name}] = len(parameters)
		parameters = append(parameters, parameter{&node{json: gjson.Parse(`{"type":"string"}`)}, remote.InPath, name})
	}
	for _, level := range []*node{o.item, o.node} {
		for _, entry := range level.get("parameters").all() {
			entry, err := entry.resolve()
			if err != nil {
				return nil, err
			}
			p := parameterAt(entry)
			if p.in == remote.InQuery && slices.Contains(placeholders, p.name) && template.Fixes(p.name) {
				p.in = remote.InPath
			}
			if at, known := position[p.key()]; known {
				parameters[at] = p
			} else if p.in != remote.InPath {
				position[p.key()] = len(parameters)
				parameters = append(parameters, p)
			}
		}
	}
	return parameters, nil
}

func credentialParameters(root *node) map[parameterKey]bool {
	found := map[parameterKey]bool{}
	for _, schemes := range []*node{root.get("components").get("securitySchemes"), root.get("securityDefinitions")} {
		for _, scheme := range schemes.all() {
			if scheme, err := scheme.resolve(); err == nil && strings.EqualFold(scheme.get("type").text(), "apiKey") {
				found[parameterAt(scheme).key()] = true
			}
		}
	}
	return found
}

// notForModels are the headers that no argument sets, whatever a document says.
var notForModels = []string{"accept", "authorization", "content-type", "cookie", "host", "proxy-authorization"}

// hides reports whether the parameter is the operator's or the service's to set.
func (s *source) hides(p parameter, template *remote.Template) bool {
	switch {
	case s.credentials[p.key()]:
		return true
	case p.in == remote.InHeader:
		return slices.Contains(notForModels, p.key().name) || remote.IsReservedHeader(p.name) || s.Sets(p.name)
	case p.in == remote.InCookie:
		return s.Sets("Cookie")
	}
	return p.in == remote.InQuery && template.Fixes(p.name)
}

func (s *source) addParameters(in *inputs, endpoint *remote.Endpoint, parameters []parameter) error {
	for _, p := range parameters {
		if p.in == inBody || p.in == inForm || p.name == "" || s.hides(p, endpoint.URL) {
			continue
		}
		required := p.in == remote.InPath || p.get("required").isTrue()
		if !p.canBeSent() {
			return fmt.Errorf(`the parameter %q in %q cannot be sent; check its "name" and "in"`, chat.Excerpt(p.name), chat.Excerpt(string(p.in)))
		}
		name := in.freeName(p.name, string(p.in))
		in.add(input{name: name, schemas: []*node{p.schema()}, description: prose(p.get("description")), required: required})
		endpoint.Params[name] = remote.Param{In: p.in, Name: p.name, Style: s.style(p)}
	}
	return nil
}

func (p parameter) canBeSent() bool {
	if p.in == remote.InHeader || p.in == remote.InCookie {
		return httpguts.ValidHeaderFieldName(p.name)
	}
	return p.in == remote.InPath || p.in == remote.InQuery
}

func (p parameter) schema() *node {
	for _, media := range p.get("content").all() {
		return media.get("schema")
	}
	// In Swagger 2 a parameter is its own schema.
	return cmp.Or(p.get("schema"), p.node)
}

var collectionFormats = map[string]remote.Style{
	"multi": {Explode: true}, "ssv": {Name: "spaceDelimited"}, "tsv": {Name: "tabDelimited"}, "pipes": {Name: "pipeDelimited"},
}

func (s *source) style(p parameter) remote.Style {
	for mediaType := range p.get("content").all() {
		if remote.FormatOf(mediaType) == remote.JSON {
			return remote.Style{Name: remote.AsJSON}
		}
	}
	if s.swagger {
		return collectionFormats[p.get("collectionFormat").text()]
	}
	if p.in == remote.InQuery {
		return styleAt(p.node, "form")
	}
	return styleAt(p.node, "simple")
}

// styleAt reads the style of a parameter or of a form's field.
func styleAt(n *node, usual string) remote.Style {
	style := remote.Style{Name: cmp.Or(n.get("style").text(), usual)}
	style.Explode = n.get("explode").isTrue() || n.get("explode") == nil && style.Name == "form"
	return style
}
