package openapi

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/tools/remote"
)

// operation is one method of one path.
type operation struct {
	*node
	method, path string
	// item is what the path's operations share.
	item *node
	// id is the operationId, or made of the method and the path.
	id       string
	toolName string
}

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
	http.MethodDelete, http.MethodOptions, http.MethodTrace, "QUERY",
}

func (s *source) operations() []*operation {
	paths, err := s.root.get("paths").resolve()
	if err != nil {
		s.skip("paths", err)
	}
	var operations []*operation
	for path, item := range paths.all() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		if item, err = item.resolve(); err != nil {
			s.skip(path, err)
			continue
		}
		for key, definition := range item.all() {
			o := &operation{method: strings.ToUpper(key), path: path, item: item}
			if !slices.Contains(methods, o.method) {
				continue
			}
			if o.node, err = definition.resolve(); err != nil {
				s.skip(o.method+" "+path, err)
				continue
			}
			o.id = cmp.Or(o.get("operationId").word(), o.route())
			operations = append(operations, o)
		}
	}
	return operations
}

var notInRoute = regexp.MustCompile(`[^\pL\pN]+`)

// route turns GET /pets/{id} into get_pets_id.
func (o *operation) route() string {
	return strings.TrimSuffix(notInRoute.ReplaceAllString(strings.ToLower(o.method)+"/"+o.path, "_"), "_")
}

// An id in another script would become a row of underscores.
var survivesAsName = regexp.MustCompile(`[A-Za-z0-9]`)

// nameAll names the tools. Operations that share an id are told apart by what
// they are, never by their place in the document.
func nameAll(source string, operations []*operation) {
	originals := make([]string, len(operations))
	for i, o := range operations {
		if originals[i] = o.id; !survivesAsName.MatchString(o.id) {
			originals[i] = o.route()
		}
	}
	for _, distinguish := range []func(*operation) string{
		func(o *operation) string { return strings.TrimSuffix(o.id+"_", o.route()+"_") + o.route() },
		func(o *operation) string { return o.id + " " + o.method + " " + o.path },
	} {
		uses := map[string]int{}
		for _, original := range originals {
			uses[original]++
		}
		for i, o := range operations {
			if uses[originals[i]] > 1 {
				originals[i] = distinguish(o)
			}
		}
	}
	for i, name := range remote.Names(source, originals) {
		operations[i].toolName = name
	}
}

// passes also tries the name that the tool has unless another operation contests it.
func (s *source) passes(o *operation, filter remote.Filter) bool {
	return filter.Allows(o.id, o.toolName, chat.LegalName(s.name+"_"+o.id))
}

func (s *source) tool(o *operation) (registry.Tool, error) {
	if o.method == http.MethodTrace {
		return registry.Tool{}, errors.New("TRACE would echo the request's credentials")
	}
	template, err := s.template(o)
	if err != nil {
		return registry.Tool{}, err
	}
	endpoint := &remote.Endpoint{Upstream: s.upstream, Method: o.method, URL: template, Params: map[string]remote.Param{}}
	for credential := range s.credentials {
		if credential.in == remote.InQuery {
			endpoint.Credentials = append(endpoint.Credentials, credential.name)
		}
	}
	declared, err := parametersOf(o, template)
	if err != nil {
		return registry.Tool{}, err
	}
	var in inputs
	if err := s.addParameters(&in, endpoint, declared); err != nil {
		return registry.Tool{}, err
	}
	if err := s.addBody(&in, endpoint, o, declared); err != nil {
		return registry.Tool{}, err
	}
	parameters, err := in.compile(s.patterns)
	if err != nil {
		return registry.Tool{}, err
	}
	return registry.Tool{
		Name: o.toolName, Description: o.describe(), Parameters: parameters, Source: s.status.Name,
		Effect: endpoint.Effect(), Imported: true, ForwardHeaders: s.ForwardHeaders, Run: endpoint.Run,
	}, nil
}

// maxDescriptionBytes is what the strictest providers take for a tool.
const maxDescriptionBytes = 1024

func (o *operation) describe() string {
	summary, details := prose(o.get("summary")), prose(o.get("description"))
	if !strings.HasPrefix(details, summary) {
		details = strings.TrimSpace(summary + "\n" + details)
	}
	details = cmp.Or(details, prose(o.item.get("summary")), o.method+" "+o.path)
	if o.get("deprecated").isTrue() {
		details = "Deprecated. " + details
	}
	return chat.Clip(details, maxDescriptionBytes)
}

// markup is what costs tokens and tells a model nothing: layout tags, and the targets of links.
var markup = regexp.MustCompile(`</?(?:p|a|em|strong|code)(?: [^<>]*)?>|\[([^\[\]]+)\]\([^()\s]+\)`)

func prose(n *node) string {
	text := n.text()
	if strings.Contains(text, "</") || strings.Contains(text, "](") {
		text = markup.ReplaceAllString(text, "$1")
	}
	return strings.TrimSpace(text)
}
