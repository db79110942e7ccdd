package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/tools/remote"
)

// requestBody is a body as either version of the specification describes it.
type requestBody struct {
	contentType string
	required    bool
	description string
	styles      map[string]remote.Style
	// A body has a schema, except that a Swagger 2 form has only fields.
	schema *node
	fields []input
}

var errFile = errors.New("it uploads a file, and a model can only write text")

func (s *source) addBody(in *inputs, endpoint *remote.Endpoint, o *operation, parameters []parameter) error {
	body, err := openAPIBody(o)
	if body == nil && err == nil {
		body = s.swaggerBody(o, parameters)
	}
	if body == nil {
		return err
	}
	if o.method == http.MethodGet || o.method == http.MethodHead {
		if body.required {
			return fmt.Errorf("it needs a body, which %s cannot have", o.method)
		}
		return nil
	}
	whole, err := shapeOf([]*node{body.schema}, nil)
	if err != nil {
		return err
	}
	endpoint.Body = &remote.Body{ContentType: body.contentType, Styles: body.styles}
	format := remote.FormatOf(body.contentType)
	switch {
	case format == remote.Text:
		if body.schema, err = textSchema(body.contentType, whole); err != nil {
			return err
		}
	case body.fields == nil && whole.isRecord():
		if body.fields, err = whole.fields(); err != nil {
			return err
		}
		if !slices.ContainsFunc(body.fields, func(f input) bool { return !in.isFree(f.name) }) {
			return body.spread(in, endpoint.Body)
		}
	case body.fields != nil:
		return body.spread(in, endpoint.Body)
	}
	if format == remote.Multipart && slices.ContainsFunc(body.fields, func(f input) bool { return f.required && f.isFile() }) || whole.isFile() {
		return errFile
	}
	endpoint.Body.Argument = in.freeName("body", "request")
	in.add(input{name: endpoint.Body.Argument, schemas: []*node{body.schema}, description: body.description, required: body.required})
	return nil
}

// spread makes each of the body's fields an argument.
func (b *requestBody) spread(in *inputs, body *remote.Body) error {
	fields := b.fields
	if remote.FormatOf(b.contentType) != remote.JSON {
		fields = slices.DeleteFunc(slices.Clone(fields), input.isFile)
		if len(fields) == 0 && len(b.fields) > 0 || slices.ContainsFunc(b.fields, func(f input) bool { return f.required && f.isFile() }) {
			return errFile
		}
	}
	body.Optional = !b.required && slices.ContainsFunc(fields, func(f input) bool { return f.required })
	for _, field := range fields {
		// A Swagger 2 form has no schema that could be one argument, so its fields give way.
		if name := in.freeName(field.name, "form"); name != field.name {
			if body.Names == nil {
				body.Names = map[string]string{}
			}
			body.Names[name], field.name = field.name, name
		}
		field.inOptionalBody = body.Optional
		in.add(field)
	}
	return nil
}

// textSchema returns the schema of a body that the model writes out.
func textSchema(contentType string, whole shape) (*node, error) {
	isText := strings.HasPrefix(contentType, "text/") || slices.ContainsFunc([]string{"xml", "yaml", "ndjson", "graphql", "sql"},
		func(language string) bool { return strings.HasSuffix(strings.Split(contentType, ";")[0], language) })
	switch types := whole.types(); {
	case !isText && (whole.isFile() || contentType == "application/octet-stream"):
		return nil, errFile
	case !isText || len(types) > 0 && !slices.Contains(types, "string") || whole.first("properties") != nil:
		return nil, fmt.Errorf("its body is %s; only JSON, forms and plain text can be sent", chat.Excerpt(contentType))
	case len(types) > 0 && !whole.isFile():
		return whole[0], nil
	}
	return &node{json: gjson.Parse(`{"type":"string"}`)}, nil
}

func openAPIBody(o *operation) (*requestBody, error) {
	definition, err := o.get("requestBody").resolve()
	if err != nil {
		return nil, err
	}
	var offered []string
	for contentType := range definition.get("content").all() {
		offered = append(offered, contentType)
	}
	if len(offered) == 0 {
		return nil, nil
	}
	chosen := bestContentType(offered)
	media := definition.get("content").get(chosen)
	body := &requestBody{
		contentType: concrete(chosen), required: definition.get("required").isTrue(), description: prose(definition.get("description")),
		schema: media.get("schema"), styles: map[string]remote.Style{},
	}
	for name, encoding := range media.get("encoding").all() {
		if encoding.get("style") != nil || encoding.get("explode") != nil {
			body.styles[name] = styleAt(encoding, "form")
		} else if remote.FormatOf(encoding.get("contentType").text()) == remote.JSON {
			body.styles[name] = remote.Style{Name: remote.AsJSON}
		}
	}
	return body, nil
}

func (s *source) swaggerBody(o *operation, parameters []parameter) *requestBody {
	var offered []string
	for _, contentType := range cmp.Or(o.get("consumes"), s.root.get("consumes")).all() {
		offered = append(offered, contentType.text())
	}
	form := &requestBody{contentType: "application/x-www-form-urlencoded", required: true, styles: map[string]remote.Style{}}
	for _, p := range parameters {
		switch p.in {
		case inBody:
			if len(offered) == 0 {
				offered = []string{"application/json"}
			}
			return &requestBody{
				contentType: concrete(bestContentType(offered)), required: p.get("required").isTrue(),
				description: prose(p.get("description")), schema: p.get("schema"),
			}
		case inForm:
			form.fields = append(form.fields, input{name: p.name, schemas: []*node{p.schema()}, required: p.get("required").isTrue()})
			form.styles[p.name] = s.style(p)
		}
	}
	if form.fields == nil {
		return nil
	}
	if slices.Contains(offered, "multipart/form-data") && !slices.Contains(offered, form.contentType) {
		form.contentType = "multipart/form-data"
	}
	return form
}

// bestContentType prefers plain JSON to its dialects, and otherwise goes by format and order.
func bestContentType(offered []string) string {
	if slices.Contains(offered, "application/json") {
		return "application/json"
	}
	return slices.MaxFunc(offered, func(a, b string) int { return cmp.Compare(remote.FormatOf(concrete(a)), remote.FormatOf(concrete(b))) })
}

// concrete picks a type from a range such as */*.
func concrete(contentType string) string {
	switch {
	case contentType == "text/*":
		return "text/plain"
	case contentType == "*/*", strings.HasPrefix(contentType, "application/*"):
		return "application/json"
	}
	return contentType
}
