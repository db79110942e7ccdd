// Package httptool makes tools of the HTTP endpoints in the tools.http setting.
package httptool

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
	"toolchat/internal/setting"
	"toolchat/internal/tools/remote"
)

// Config is one entry of tools.http.
type Config struct {
	// Description tells the model what the tool does and when to use it.
	Description string `json:"description"`
	// Parameters is the JSON Schema of the arguments. Without it the tool takes none.
	Parameters jsontext.Value `json:"parameters"`
	// Method is GET if empty.
	Method string `json:"method"`
	// URL may hold {placeholders} for arguments. The other arguments go to the
	// query (GET, HEAD, DELETE) or the body.
	URL string `json:"url"`
	remote.Auth
}

// hasBody lists the methods that a tool may use.
var hasBody = map[string]bool{
	http.MethodGet: false, http.MethodHead: false, http.MethodDelete: false,
	http.MethodPost: true, http.MethodPut: true, http.MethodPatch: true,
}

// Tools returns the configured tools, sorted by name. An error is a
// *setting.Error that starts at the tool's name.
func Tools(configs map[string]Config, base http.RoundTripper) ([]registry.Tool, error) {
	tools := make([]registry.Tool, 0, len(configs))
	// Tools with the same credentials share an OAuth2 token.
	upstreams := map[string]*remote.Upstream{}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		config := configs[name]
		credentials, err := json.Marshal(config.Auth, json.Deterministic(true))
		if err != nil {
			return nil, setting.In(err, name)
		}
		if upstreams[string(credentials)] == nil {
			upstreams[string(credentials)] = config.Upstream(base)
		}
		tool, err := config.tool(name, upstreams[string(credentials)])
		if err != nil {
			return nil, setting.In(err, name)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

func (c Config) tool(name string, upstream *remote.Upstream) (registry.Tool, error) {
	if !chat.IsLegalName(name) {
		return registry.Tool{}, fmt.Errorf("a tool's name has 1 to 64 letters, digits, _ or -, and starts with a letter or _; write %s", chat.LegalName(name))
	}
	if err := c.Check(); err != nil {
		return registry.Tool{}, err
	}
	parameters, err := schema.CompileParameters(c.Parameters)
	if err != nil {
		return registry.Tool{}, setting.In(err, "parameters")
	}
	endpoint, err := c.endpoint(gjson.GetBytes(parameters.JSON(), "properties").Map())
	if err != nil {
		return registry.Tool{}, err
	}
	endpoint.Upstream = upstream
	return registry.Tool{
		Name: name, Description: strings.TrimSpace(c.Description), Parameters: parameters, Source: "http",
		Effect: endpoint.Effect(), ForwardHeaders: c.ForwardHeaders, Run: endpoint.Run,
	}, nil
}

func (c Config) endpoint(properties map[string]gjson.Result) (*remote.Endpoint, error) {
	method := cmp.Or(strings.ToUpper(strings.TrimSpace(c.Method)), http.MethodGet)
	withBody, known := hasBody[method]
	if !known {
		return nil, setting.Errorf("method", "%q is not a method; write GET, HEAD, POST, PUT, PATCH or DELETE", c.Method)
	}
	template, err := remote.ParseTemplate(c.URL)
	if err != nil {
		return nil, setting.In(err, "url")
	}
	endpoint := &remote.Endpoint{Method: method, URL: template, Params: map[string]remote.Param{}}
	plain := remote.Style{Name: remote.Plain}
	if withBody {
		endpoint.Body = &remote.Body{ContentType: cmp.Or(c.Header("Content-Type"), "application/json")}
		if format := remote.FormatOf(endpoint.Body.ContentType); format != remote.JSON && format != remote.Form {
			return nil, setting.Errorf("headers", "arguments are sent as JSON or a form; as Content-Type, write application/json or application/x-www-form-urlencoded")
		}
	} else {
		for name := range properties {
			endpoint.Params[name] = remote.Param{In: remote.InQuery, Name: name, Style: plain}
		}
	}
	for _, name := range template.Placeholders() {
		if _, declared := properties[name]; !declared {
			return nil, setting.Errorf("url", "{%s} is not a parameter; add it to parameters.properties or mend its spelling", name)
		}
		endpoint.Params[name] = remote.Param{In: remote.InPath, Name: name, Style: plain}
	}
	return endpoint, nil
}
