package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"go.yaml.in/yaml/v4"

	"toolchat/internal/provider"
)

// defaultFile is read if it exists and no other file is named.
const defaultFile = "toolchat.yaml"

// Flags are the settings that the command line can give. An empty one is unset.
type Flags struct {
	Config        string `short:"c" placeholder:"FILE" help:"The YAML or JSON file (TOOLCHAT_CONFIG). Default: toolchat.yaml, if it exists."`
	Listen        string `placeholder:"HOST:PORT" help:"The API's address (TOOLCHAT_LISTEN). Default: 127.0.0.1:8080."`
	MetricsListen string `placeholder:"HOST:PORT" help:"A listener of its own for /metrics (TOOLCHAT_METRICS_LISTEN)."`
	Model         string `placeholder:"NAME" help:"The model for requests that name none (TOOLCHAT_MODEL)."`
	LocalModel    string `placeholder:"NAME" help:"The model or GGUF file to run when no provider is set (TOOLCHAT_LOCAL_MODEL)."`
	DataDir       string `placeholder:"DIR" help:"The folder for stored runs and the local model (TOOLCHAT_DATA_DIR)."`
	Auth          string `placeholder:"none" help:"Serve any address without a key, behind a gateway that checks callers (TOOLCHAT_AUTH)."`
	LogLevel      string `placeholder:"LEVEL" help:"debug, info, warn or error (TOOLCHAT_LOG_LEVEL). Default: info."`
}

// Load reads the settings. A flag beats the environment, which beats the file.
// getenv is os.LookupEnv outside tests.
func Load(flags Flags, getenv func(string) (string, bool)) (*Config, error) {
	env := environment(getenv)
	c := defaults()
	text, err := c.readFile(cmp.Or(flags.Config, env.get("TOOLCHAT_CONFIG")))
	if err != nil {
		return nil, err
	}
	tree, err := c.parse(text)
	c.document = func() *yaml.Node { return tree }
	if err == nil && c.Path != "" {
		err = c.decode(tree, env)
	}
	if err != nil {
		return nil, c.Locate(err)
	}
	if err := c.applyEnvironment(reflect.ValueOf(c).Elem(), nil, env); err != nil {
		return nil, c.Locate(err)
	}
	c.applyDefaultProvider(env)
	c.applyFlags(flags)

	c.DataDir = cmp.Or(c.DataDir, filepath.Join(xdg.DataHome, "toolchat"))
	c.Limits.DrainTimeout = cmp.Or(c.Limits.DrainTimeout, c.Limits.RunTimeout)
	if err := c.check(); err != nil {
		return nil, c.Locate(err)
	}
	c.document = func() *yaml.Node {
		again, _ := c.parse(text) // It has parsed before.
		return again
	}
	return c, nil
}

// readFile sets Path, unless no file is named and there is none by default.
func (c *Config) readFile(named string) (text string, err error) {
	path := cmp.Or(named, defaultFile)
	if c.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return "", err
	}
	c.version, _ = os.Stat(path) // Reading meets the same error.
	text, err = readText(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && named == "":
		return "", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the config file %s does not exist; mend --config or TOOLCHAT_CONFIG", path)
	case err != nil:
		return "", fmt.Errorf("read the config file: %w", err)
	}
	c.Path = path
	return text, nil
}

func (c *Config) parse(text string) (*yaml.Node, error) {
	tree, err := parse(text, strings.HasPrefix(filepath.Ext(c.Path), ".json"))
	if err != nil {
		return nil, err
	}
	return tree, adoptPastedServers(tree)
}

func (c *Config) decode(tree *yaml.Node, env environment) error {
	d := decoder{expander{env: env, dir: c.Dir}}
	if err := d.decode(tree, reflect.ValueOf(c).Elem()); err != nil {
		return err
	}
	c.DataDir = c.resolve(c.DataDir)
	if strings.HasSuffix(c.LocalModel, ".gguf") {
		c.LocalModel = c.resolve(c.LocalModel)
	}
	return nil
}

// resolve makes a path in the file independent of the working folder.
func (c *Config) resolve(path string) string {
	if rest, isHome := strings.CutPrefix(path, "~/"); isHome {
		return filepath.Join(xdg.Home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

type environment func(string) (string, bool)

// get treats an empty variable as unset, because Compose passes unset ones so.
// It drops the line end that a secret's file or a CRLF env file leaves behind.
func (e environment) get(name string) string {
	value, _ := e(name)
	return strings.TrimRight(value, "\r\n")
}

// applyEnvironment sets each field of section whose env tag names a set variable.
func (c *Config) applyEnvironment(section reflect.Value, path []string, env environment) error {
	for field, value := range section.Fields() {
		at := slices.Concat(path, []string{keyOf(field)})
		name := field.Tag.Get("env")
		switch {
		case name != "" && env.get(name) != "":
			c.origins[strings.Join(at, ".")] = name
			if err := setScalar(value, env.get(name)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		case field.IsExported() && value.Kind() == reflect.Struct:
			if err := c.applyEnvironment(value, at, env); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) applyDefaultProvider(env environment) {
	key, url := env.get("OPENAI_API_KEY"), env.get("OPENAI_BASE_URL")
	if key == "" && url == "" {
		return
	}
	if c.Providers == nil {
		c.Providers = map[string]provider.Config{}
	}
	p := c.Providers[provider.Default]
	c.override(&p.APIKey, "providers."+provider.Default+".api_key", "OPENAI_API_KEY", key)
	c.override(&p.BaseURL, "providers."+provider.Default+".base_url", "OPENAI_BASE_URL", url)
	c.Providers[provider.Default] = p
}

func (c *Config) applyFlags(flags Flags) {
	c.override(&c.Listen, "listen", "--listen", flags.Listen)
	c.override(&c.MetricsListen, "metrics_listen", "--metrics-listen", flags.MetricsListen)
	c.override(&c.Model, "model", "--model", flags.Model)
	c.override(&c.LocalModel, "local_model", "--local-model", flags.LocalModel)
	c.override(&c.DataDir, "data_dir", "--data-dir", flags.DataDir)
	c.override(&c.Auth, "auth", "--auth", flags.Auth)
	c.override(&c.LogLevel, "log_level", "--log-level", flags.LogLevel)
}

func (c *Config) override(target *string, path, origin, value string) {
	if value != "" {
		*target, c.origins[path] = value, origin
	}
}
