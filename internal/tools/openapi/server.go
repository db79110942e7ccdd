package openapi

import (
	"cmp"
	"strings"

	"toolchat/internal/setting"
	"toolchat/internal/tools/remote"
)

// template returns the operation's URL.
func (s *source) template(o *operation) (*remote.Template, error) {
	base, baseQuery, err := s.base(o)
	if err != nil {
		return nil, err
	}
	// Documents add a fragment or a query to a path to list it twice.
	path, _, _ := strings.Cut(o.path, "#")
	path, pathQuery, _ := strings.Cut(path, "?")
	return remote.ParseTemplate(strings.TrimRight(base, "/") + "/" + strings.TrimPrefix(path, "/") + "?" + baseQuery + "&" + pathQuery)
}

// base returns what the operation's path is appended to, and its query.
func (s *source) base(o *operation) (base, query string, err error) {
	if base = s.BaseURL; base == "" {
		base, err = s.server(o)
	}
	base, query, _ = strings.Cut(base, "?")
	if isOnlyHost := strings.Count(base, "/") == len("//"); isOnlyHost && s.BaseURL != "" {
		base += s.basePath(o)
	}
	return base, query, err
}

// basePath returns the path that the document puts the API under on any host, or "".
func (s *source) basePath(o *operation) string {
	if s.swagger {
		return "/" + strings.TrimPrefix(s.root.get("basePath").text(), "/")
	}
	if server := openAPIServer(o.node, o.item, s.root); strings.HasPrefix(server, "/") && !strings.HasPrefix(server, "//") {
		return server
	}
	return ""
}

// server returns the address that the document gives for the operation.
func (s *source) server(o *operation) (string, error) {
	document := s.root.file.address
	written := openAPIServer(o.node, o.item, s.root)
	if s.swagger {
		written = swaggerHost(s.root, document.Scheme) + s.basePath(o)
	}
	address, err := document.Parse(cmp.Or(written, "/"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.Contains(written, "{") {
		return "", setting.Errorf("base_url", "the document gives no full address of a server; add one here, such as https://api.example.com/v1")
	}
	// Whoever serves the document could otherwise have the credentials sent anywhere.
	hasCredentials := len(s.Headers)+len(s.ForwardHeaders) > 0 || s.OAuth2 != nil
	if hasCredentials && document.Scheme != "file" && !remote.SameOrigin(address, document) {
		return "", setting.Errorf("base_url", "the document names a server on another host; to send your credentials there, write %s://%s%s here",
			address.Scheme, address.Host, address.EscapedPath())
	}
	return address.String(), nil
}

// openAPIServer returns the first server of the first of the levels that has one.
func openAPIServer(levels ...*node) string {
	for _, level := range levels {
		if server := level.get("servers").get("0"); server != nil {
			address := server.get("url").word()
			for name, variable := range server.get("variables").all() {
				address = strings.ReplaceAll(address, "{"+name+"}", variable.get("default").text())
			}
			return address
		}
	}
	return ""
}

func swaggerHost(root *node, documentScheme string) string {
	host := root.get("host").text()
	if host == "" {
		return ""
	}
	offered := map[string]bool{}
	for _, scheme := range root.get("schemes").all() {
		offered[scheme.text()] = true
	}
	if !offered["https"] && (offered["http"] || documentScheme == "http") {
		return "http://" + host
	}
	return "https://" + host
}
