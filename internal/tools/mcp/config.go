package mcp

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/setting"
	"toolchat/internal/tools/remote"
)

// Config is one server, as MCP clients write it in their mcpServers block.
type Config struct {
	// Type is stdio, http or sse. Without it, Command or URL decides.
	Type string `json:"type"`
	// Disabled keeps the server from being started.
	Disabled bool `json:"disabled"`

	// Command is the program of a stdio server: a name on PATH, or a path from Cwd.
	// If there is no such program, it is read as a program and its first arguments.
	Command string `json:"command"`
	// Args are its arguments. No shell reads them.
	Args []string `json:"args"`
	// Env holds its variables, beside a small base set.
	Env map[string]string `json:"env"`
	// EnvFile is a dotenv file with more of them. Env wins.
	EnvFile string `json:"envFile"`
	// Cwd is its working folder. The default is the config file's folder.
	Cwd string `json:"cwd"`

	// URL is the address of an HTTP server.
	URL string `json:"url"`
	remote.Auth
	remote.Filter

	// Other clients' words for the settings above.
	TransportType string   `json:"transportType"` // Type
	Transport     string   `json:"transport"`     // Type
	ServerURL     string   `json:"serverUrl"`     // URL
	HTTPURL       string   `json:"httpUrl"`       // URL
	Enabled       *bool    `json:"enabled"`       // The opposite of Disabled
	Tools         []string `json:"tools"`         // Include
	IncludeTools  []string `json:"includeTools"`  // Include
	ExcludeTools  []string `json:"excludeTools"`  // Exclude
	DisabledTools []string `json:"disabledTools"` // Exclude

	// Other clients' settings that do nothing here, and earn a warning.
	AutoApprove    jsontext.Value `json:"autoApprove"`
	AlwaysAllow    jsontext.Value `json:"alwaysAllow"`
	Trust          jsontext.Value `json:"trust"`
	Timeout        jsontext.Value `json:"timeout"`
	OAuth          jsontext.Value `json:"oauth"`
	SignIn         jsontext.Value `json:"auth"`
	HeadersHelper  jsontext.Value `json:"headersHelper"`
	Sandbox        jsontext.Value `json:"sandbox"`
	SandboxEnabled jsontext.Value `json:"sandboxEnabled"`

	// Other clients' settings that only matter to their own user interface.
	Name        jsontext.Value `json:"name"`
	Description jsontext.Value `json:"description"`
	Version     jsontext.Value `json:"version"`
	Gallery     jsontext.Value `json:"gallery"`
	Dev         jsontext.Value `json:"dev"`
	AlwaysLoad  jsontext.Value `json:"alwaysLoad"`
	WatchPaths  jsontext.Value `json:"watchPaths"`
}

const (
	transportStdio = "stdio"
	transportHTTP  = "http"
	transportSSE   = "sse"
)

var transports = map[string]string{
	"stdio": transportStdio, "local": transportStdio, "sse": transportSSE, "http": transportHTTP, "remote": transportHTTP,
	"streamable-http": transportHTTP, "streamable_http": transportHTTP, "streamablehttp": transportHTTP,
}

// Check reports the first fault in the configs, as a *setting.Error whose path
// starts at the server's name. It starts and reads nothing.
func Check(configs map[string]Config) error {
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		if strings.TrimSpace(name) == "" {
			return setting.Errorf(name, "give the server a name; its tools' names begin with it")
		}
		if err := configs[name].check(); err != nil {
			return setting.In(err, name)
		}
	}
	return nil
}

func (c Config) check() error {
	switch transport := c.transport(); {
	case c.off():
		return nil
	case c.Command == "" && c.address() == "":
		return errors.New("add command, for a program to start, or url, for a server to connect to")
	case c.Command != "" && c.address() != "":
		return setting.Errorf("url", "a server has a command or a url; remove one of them")
	case transport == "":
		return setting.Errorf("type", "%q is not a transport; write stdio, http or sse, or leave it out", c.kind())
	case (transport == transportStdio) != (c.Command != ""):
		return setting.Errorf("type", "stdio goes with command, and http and sse go with url; change it or leave it out")
	case transport == transportStdio:
		return c.checkProgram()
	}
	return c.checkRemote()
}

func (c Config) checkProgram() error {
	const noHTTP = "a server with a command gets no HTTP headers; give it its credentials in env"
	switch {
	case len(c.Headers) > 0:
		return setting.Errorf("headers", noHTTP)
	case c.OAuth2 != nil:
		return setting.Errorf("oauth2", noHTTP)
	case len(c.ForwardHeaders) > 0:
		return setting.Errorf("forward_headers", "a server with a command is shared by all callers and gets no HTTP headers; run it behind a url")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(c.Env[name], "\x00") {
			return setting.Errorf("env", "write each variable as NAME: value, with no = in the name and no NUL")
		}
	}
	return nil
}

func (c Config) checkRemote() error {
	address, err := url.Parse(c.address())
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return setting.Errorf("url", "write the server's address, such as https://example.com/mcp")
	}
	for _, name := range c.ForwardHeaders {
		if name := strings.ToLower(name); strings.HasPrefix(name, "mcp-") || name == "last-event-id" {
			return setting.Errorf("forward_headers", "%s belongs to the protocol, so a client may not set it; remove it", name)
		}
	}
	return c.CheckSplit()
}

func (c Config) kind() string    { return cmp.Or(c.Type, c.TransportType, c.Transport) }
func (c Config) address() string { return strings.TrimSpace(cmp.Or(c.URL, c.ServerURL, c.HTTPURL)) }
func (c Config) off() bool       { return c.Disabled || c.Enabled != nil && !*c.Enabled }

// transport is empty if the type is unknown.
func (c Config) transport() string {
	switch {
	case c.kind() != "":
		return transports[strings.ToLower(strings.TrimSpace(c.kind()))]
	case c.Command != "":
		return transportStdio
	}
	return transportHTTP
}

// allows applies the filters to a tool's own name and to its name here.
func (c Config) allows(server, tool string) bool {
	here := plainName(server, tool)
	return c.Allows(tool, here) &&
		remote.Filter{Include: c.Tools, Exclude: c.DisabledTools}.Allows(tool, here) &&
		remote.Filter{Include: c.IncludeTools, Exclude: c.ExcludeTools}.Allows(tool, here)
}

// warnings names the settings that an operator may be counting on in vain.
func (c Config) warnings() (warnings []string) {
	warn := func(key string, value jsontext.Value, instead string) {
		if !slices.Contains([]string{"", "null", "false", "[]", "{}"}, string(value)) {
			warnings = append(warnings, "the MCP setting "+key+" is ignored: "+instead)
		}
	}
	const approval, signIn = "set approval: never in tools.policy", "use headers or oauth2"
	warn("autoApprove", c.AutoApprove, approval)
	warn("alwaysAllow", c.AlwaysAllow, approval)
	warn("trust", c.Trust, approval)
	warn("timeout", c.Timeout, "set timeout in tools.policy")
	warn("oauth", c.OAuth, signIn)
	warn("auth", c.SignIn, signIn)
	warn("headersHelper", c.HeadersHelper, signIn)
	warn("sandbox", c.Sandbox, "the server runs with the service's rights")
	warn("sandboxEnabled", c.SandboxEnabled, "the server runs with the service's rights")
	return warnings
}

// identity is the same for two configs if one running server can serve both.
type identity [sha256.Size]byte

func (c Config) identity(name, dir string) identity {
	variables, _ := c.variables(dir) // The server reports a bad envFile when it starts.
	// An absent include allows all tools, and an empty one none.
	encoded, _ := json.Marshal([]any{name, dir, c, variables},
		json.Deterministic(true), json.FormatNilSliceAsNull(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return sha256.Sum256(encoded)
}
