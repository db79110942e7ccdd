// Package openapi makes a tool of each operation in an OpenAPI 3 or Swagger 2
// document.
//
// It walks the document itself and reads only what a request needs. Typed
// loaders refuse a whole document for one flaw, also in a part that no tool
// uses, and round 64-bit numbers.
package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/setting"
	"toolchat/internal/tools/remote"
)

// Config is one entry of tools.openapi.
type Config struct {
	// Spec is the document's URL, or its path from the config file's folder.
	Spec string `json:"spec"`
	// BaseURL is what the operations' paths are appended to. It replaces the
	// document's servers. If it has no path, a basePath or a relative server follows it.
	BaseURL string `json:"base_url"`
	remote.Auth
	remote.Filter
}

const loadTimeout = 30 * time.Second

// Load reads the document and returns its tools. An operation that cannot be
// made a tool is listed in the status. A *setting.Error starts at the key
// within the source's settings.
func Load(ctx context.Context, name string, config Config, dir string, base http.RoundTripper) ([]registry.Tool, registry.SourceStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	s := &source{Config: config, name: name, status: registry.SourceStatus{Name: "openapi:" + name, State: registry.SourceReady}}
	tools, err := s.load(ctx, dir, base)
	if err != nil {
		s.status.State, s.status.Error = registry.SourceDown, err.Error()
	}
	return tools, s.status, err
}

// source is one document while it is being loaded.
type source struct {
	Config
	name     string
	status   registry.SourceStatus
	upstream *remote.Upstream
	root     *node
	swagger  bool
	// credentials are the parameters that security schemes name.
	credentials map[parameterKey]bool
	// patterns remembers which regular expressions can be used.
	patterns map[string]bool
}

func (s *source) load(ctx context.Context, dir string, base http.RoundTripper) ([]registry.Tool, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	own, calls := s.Split()
	s.upstream = calls.Upstream(base)
	client := remote.Auth{}.Client(base)
	if s.documentGetsCredentials() {
		client = own.Client(base)
	}
	var err error
	if s.root, err = open(ctx, s.Spec, dir, client); err != nil {
		return nil, setting.In(err, "spec")
	}
	if s.swagger, err = isSwagger(s.root); err != nil {
		return nil, setting.In(err, "spec")
	}
	s.credentials, s.patterns = credentialParameters(s.root), map[string]bool{}
	return s.tools(ctx)
}

func (s *source) check() error {
	s.Spec, s.BaseURL = strings.TrimSpace(s.Spec), strings.TrimSpace(s.BaseURL)
	if !chat.IsLegalName(s.name) {
		return fmt.Errorf("a source's name has letters, digits, _ or -, and starts with a letter or _; write %s", chat.LegalName(s.name))
	}
	if s.Spec == "" {
		return setting.Errorf("spec", "add the document's path or URL, such as ./openapi.yaml")
	}
	if s.BaseURL != "" {
		template, err := remote.ParseTemplate(s.BaseURL)
		if err == nil && len(template.Placeholders()) > 0 {
			err = errors.New("write the address out, with no {placeholder}")
		}
		if err != nil {
			return setting.In(err, "base_url")
		}
	}
	if s.documentGetsCredentials() {
		return s.CheckSplit()
	}
	return s.Check()
}

// documentGetsCredentials is false unless the API serves its own document. One
// from elsewhere may well be kept by somebody who must not see them.
func (s *source) documentGetsCredentials() bool {
	spec, specErr := url.Parse(s.Spec)
	base, baseErr := url.Parse(s.BaseURL)
	return specErr == nil && baseErr == nil && spec.Host != "" && remote.SameOrigin(spec, base)
}

func isSwagger(root *node) (bool, error) {
	switch version := root.get("openapi").text() + root.get("swagger").text(); {
	case strings.HasPrefix(version, "3"):
		return false, nil
	case strings.HasPrefix(version, "2"):
		return true, nil
	case version == "":
		return false, errors.New(`this is not an OpenAPI document: it has no "openapi" or "swagger" field`)
	default:
		return false, fmt.Errorf("the document has version %q; convert it to OpenAPI 3 or Swagger 2", chat.Excerpt(version))
	}
}

func (s *source) tools(ctx context.Context) ([]registry.Tool, error) {
	operations := s.operations()
	if len(operations)+len(s.status.Skipped) == 0 {
		return nil, setting.Errorf("spec", `the document has no operations under "paths"`)
	}
	nameAll(s.name, operations)
	if len(s.Include) > 0 && len(operations) > 0 && !slices.ContainsFunc(operations, func(o *operation) bool { return s.passes(o, remote.Filter{Include: s.Include}) }) {
		return nil, setting.Errorf("include", "no operation matches; write operation ids or tool names, such as %q, or globs of them", operations[0].id)
	}
	var tools []registry.Tool
	var noServer error
	for _, o := range operations {
		if !s.passes(o, s.Filter) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, setting.Errorf("spec", "loading was stopped: %w", err)
		}
		tool, err := s.tool(o)
		if err != nil {
			s.skip(o.toolName, err)
			if _, ok := errors.AsType[*setting.Error](err); ok {
				noServer = err
			}
			continue
		}
		tools = append(tools, tool)
	}
	if len(tools) == 0 && noServer != nil {
		return nil, noServer
	}
	return tools, nil
}

func (s *source) skip(name string, reason error) {
	s.status.Skipped = append(s.status.Skipped, registry.Skipped{Name: name, Reason: reason.Error()})
}
