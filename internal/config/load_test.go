package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"toolchat/internal/provider"
	"toolchat/internal/setting"
)

type env map[string]string

func (e env) lookup(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

var secrets = env{"GEMINI_API_KEY": "gemini-secret", "WEB_KEY": "web-secret", "STAFF_KEY": "staff-secret", "SHOP_TOKEN": "shop-secret"}

// load reads text as the named file of a new working folder.
func load(t *testing.T, name, text string, flags Flags, vars env) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	flags.Config = name
	return Load(flags, vars.lookup)
}

func mustLoad(t *testing.T, text string, vars env) *Config {
	t.Helper()
	c, err := load(t, "t.yaml", text, Flags{}, vars)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func fullExample(t testing.TB) string {
	text, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestNoFileIsNeeded(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := Load(Flags{}, env{"OPENAI_API_KEY": "", "TOOLCHAT_LISTEN": ""}.lookup)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.Listen, "127.0.0.1:8080")
	equal(t, c.Path, "")
	equal(t, len(c.Providers), 0)
	equal(t, c.Tools.Builtin, nil)
	equal(t, c.Tools.Repair, true)
	equal(t, c.Limits.DrainTimeout, 10*time.Minute)
	equal(t, filepath.Base(c.DataDir), "toolchat")

	if _, err := Load(Flags{}, env{"TOOLCHAT_CONFIG": "gone.yaml"}.lookup); err == nil || !strings.Contains(err.Error(), "gone.yaml does not exist") {
		t.Errorf("a named file that is missing gave %v", err)
	}
}

func TestFullExample(t *testing.T) {
	c := mustLoad(t, fullExample(t), secrets)
	equal(t, c.System, "Be brief.")
	equal(t, c.Providers["gemini"].APIKey, "gemini-secret")
	equal(t, c.Models["support"].Fallback, []string{"backup"})
	equal(t, c.Keys["staff"].Oversees, []string{"web"})
	equal(t, c.Keys["web"].Tools, nil)
	equal(t, c.Tools.HTTP["order_status"].URL, "https://shop.internal/orders/{id}")
	equal(t, c.Tools.HTTP["order_status"].Headers["Authorization"], "Bearer shop-secret")
	equal(t, c.Tools.MCP["files"].Args, []string{"/srv/docs"})
	equal(t, *c.Tools.Policy[0].Timeout, 10*time.Second)
	equal(t, c.Tools.Policy[2].Inject, map[string]string{"customer": "user"})
}

func TestTheManualsExamplesLoad(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	equal(t, len(examples), 2)
	for _, example := range examples {
		equal(t, len(mustLoad(t, example[1], secrets).Tools.MCP), 1)
	}
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	c, err := load(t, "conf/t.yaml", `
listen: 127.0.0.1:1
model: from-file
system: from-file
data_dir: data
providers: {`+provider.Default+`: {api_key: from-file, base_url: "http://file.test"}}
`, Flags{Listen: "127.0.0.1:3"}, env{"TOOLCHAT_LISTEN": "127.0.0.1:2", "TOOLCHAT_MODEL": "from-env", "TOOLCHAT_SYSTEM": "", "OPENAI_API_KEY": "from-env\r\n", "SEARXNG_URL": "http://search.test"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{c.Listen, c.Model, c.System}, []string{"127.0.0.1:3", "from-env", "from-file"})
	equal(t, c.Providers[provider.Default].APIKey, "from-env")
	equal(t, c.Providers[provider.Default].BaseURL, "http://file.test")
	equal(t, c.Tools.Search.SearXNGURL, "http://search.test")
	want, _ := filepath.Abs("conf/data")
	equal(t, c.DataDir, want)
}

func TestValuesFitTheirSettings(t *testing.T) {
	c := mustLoad(t, `
x-common: &common {method: GET, description: Shared., url: "http://a.test"}
limits: {max_steps: "${STEPS}", max_run_tokens: 1_000.0, max_body_bytes: 2MiB, retention: 30d, run_timeout: 1m30s}
system: "${TRICKY} ${MISSING:-plain} $${KEPT} $5"
tools:
  builtin: []
  repair: false
  policy:
  http:
    a:
      <<: *common
      description: Own.
      headers: {X-Version: 1.10, X-Pin: 0123}
      parameters: {z: 123456789012345678901234567890, a: 1.10, hex: 0x10, text: "5", day: 2027-01-02, no: null, on: [true, yes]}
`, env{"STEPS": "7", "TOOLCHAT_LEASE": "2s", "TRICKY": "a\"\nb: ${STEPS}"})
	equal(t, c.Limits.MaxSteps, 7)
	equal(t, c.Limits.Lease, 2*time.Second)
	equal(t, c.Limits.MaxRunTokens, 1000)
	equal(t, c.Limits.MaxBodyBytes, 2<<20)
	equal(t, c.Limits.Retention, 720*time.Hour)
	equal(t, c.Limits.DrainTimeout, 90*time.Second)
	equal(t, c.System, "a\"\nb: ${STEPS} plain ${KEPT} $5")
	equal(t, c.Tools.Builtin, []string{})
	equal(t, c.Tools.Repair, false)
	tool := c.Tools.HTTP["a"]
	equal(t, []string{tool.Method, tool.Description}, []string{"GET", "Own."})
	equal(t, tool.Headers, map[string]string{"X-Version": "1.10", "X-Pin": "0123"})
	equal(t, string(tool.Parameters), `{"z":123456789012345678901234567890,"a":1.10,"hex":16,"text":"5","day":"2027-01-02","no":null,"on":[true,"yes"]}`)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fullExample(t) + "model: |\n  東京\n  l’été « x\u00a0»\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	settings := func(text string) Config {
		c := *mustLoad(t, text, secrets)
		c.document, c.version, c.Dir = nil, nil, ""
		return c
	}
	want := settings(clean)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           utf16,
		"document markers": "---\n" + clean + "---\n",
		"indented":         "  " + strings.TrimRight(strings.ReplaceAll(clean, "\n", "\n  "), " "),
	} {
		if !reflect.DeepEqual(settings(text), want) {
			t.Errorf("%s gives other settings", name)
		}
	}
}

func TestPastedServers(t *testing.T) {
	const body = "{\n\t\"files\": {\n\t\t\"command\": \"srv\",\n\t\t\"args\": [\"${workspaceFolder}\", 8080],\n\t\t\"env\": {\"A\": \"${input:api-key}\", \"B\": \"${env:B}\"},\n\t},\n}"
	const inputs = `"inputs": [{"type": "promptString", "id": "api-key", "default": "${unknown}"}]`
	for name, file := range map[string][2]string{
		"the body":             {"t.yaml", "tools:\n  mcp: " + body},
		"with its wrapper":     {"t.yaml", "tools:\n  mcp: {\"mcpServers\": " + body + "}"},
		"wrapper, no braces":   {"t.yaml", "tools:\n  mcp:\n    \"mcpServers\": " + body},
		"VS Code's wrapper":    {"t.yaml", "tools:\n  mcp: {" + inputs + ", \"servers\": " + body + "}"},
		"under tools":          {"t.yaml", "tools:\n  mcpServers: " + body},
		"at the top":           {"t.yaml", "tools: {builtin: []}\nmcpServers: " + body},
		"Claude's own file":    {"claude_desktop_config.json", `{"globalShortcut": "", "preferences": {"a": 1}, "mcpServers": ` + body + "}"},
		"VS Code's own file":   {".vscode/mcp.json", "// Servers\n{" + inputs + ", /* ours */ \"servers\": " + body + ",} // end"},
		"JSON in a .yaml file": {"t.yaml", "{ // why not\n\"tools\": {\"mcp\": " + body + "}}"},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := load(t, file[0], file[1], Flags{}, env{"TOOLCHAT_INPUT_API_KEY": "a", "B": "b"})
			if err != nil {
				t.Fatal(err)
			}
			here, _ := os.Getwd()
			equal(t, len(c.Tools.MCP), 1)
			equal(t, c.Tools.MCP["files"].Args, []string{here, "8080"})
			equal(t, c.Tools.MCP["files"].Env, map[string]string{"A": "a", "B": "b"})
		})
	}
	equal(t, mustLoad(t, "tools: {mcp: {servers: {command: srv}}}", nil).Tools.MCP["servers"].Command, "srv")
	equal(t, len(mustLoad(t, `
tools:
  mcp:
    "a": {
      "command": "srv",
      "env": {"A": "b"},
      "args": []
    },
    "b": {"command": "srv"},
    "c": {"command": "srv"},
`, nil).Tools.MCP), 3)
	equal(t, mustLoad(t, `mcpServers: {off: {command: "${UNSET}", disabled: true}}`, nil).Tools.MCP["off"].Disabled, true)
}

func TestFaultsSayWhereAndWhatToWrite(t *testing.T) {
	bomb := "x-0: &0 [a, a, a, a, a, a, a, a, a]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "x-" + string(i) + ": &" + string(i) + " [" + strings.Join(slices.Repeat([]string{"*" + string(i-1)}, 9), ", ") + "]\n"
	}
	for _, test := range []struct{ text, want string }{
		{"system: a\nlimits:\n  max_step: 3", `t.yaml:3: limits: unknown key "max_step"; write max_steps. The keys here are approval_ttl, `},
		{"providers:\n  a:\n    apiKey: hunter2", `t.yaml:3: providers.a: unknown key "apiKey"; write api_key`},
		{"providers:\n  a: {api_key:hunter2}", `t.yaml:2: providers.a: unknown key "api_key:…"; put a colon and a space`},
		{"tools: {http: {a: {headers: {Token:hunter2}}}}", `"Token:…" has no value; put a colon and a space`},
		{"max_steps: 3", `t.yaml:1: unknown key "max_steps"; it belongs under limits.`},
		{"tools: {policy: [{approval_ttl: 1h}]}", `unknown key "approval_ttl"; it belongs under limits.`},
		{"tools: {http: {a: {effect: read}}}", `unknown key "effect"; it belongs under tools.policy.`},
		{"tools: {openapi: {a: {url: b}}}", `unknown key "url"; write base_url`},
		{"colour: red", `t.yaml:1: unknown key "colour"; remove it, or check its indentation`},
		{"model: a\nsystem: b\nmodel: c", `t.yaml:3: "model" is already set on line 1`},
		{"limits:\n  run_timeout: 600", "t.yaml:2: limits.run_timeout: write a time with its unit"},
		{"limits:\n  max_steps: hunter2", "t.yaml:2: limits.max_steps: write a whole number"},
		{"limits:\n  max_steps: 0", "t.yaml:2: limits.max_steps: write a value above zero"},
		{"limits:\n  max_body_bytes: 2GiB", "t.yaml:1: limits.max_buffered_bytes: write at least"},
		{"tools:\n  policy:\n    - match: a\n    - match: b\n      timeout: soon", "t.yaml:5: tools.policy.1.timeout: write a time"},
		{"tools:\n  policy:\n    - match: a\n      approval:", "t.yaml:4: tools.policy.0.approval: this has no value"},
		{"tools:\n  builtin: calculate", "t.yaml:2: tools.builtin: write a list"},
		{"tools:\n  http:\n    - name: a", "t.yaml:2: tools.http: write entries as name: value"},
		{"tools:\n  repair: maybe", "t.yaml:2: tools.repair: write true or false"},
		{"tools: {http: {a: {parameters: {enum: [012]}}}}", "parameters.enum.0: a number that starts with 0"},
		{"tools: {http: {a: {parameters: {maximum: .inf}}}}", "parameters.maximum: JSON has no such value"},
		{"keys:\n  web:\n    key: hunter2\n    tools:\n", "t.yaml:4: keys.web.tools: this has no value; write a list, [] for none"},
		{"keys:\n  # web: {key: hunter2}", "t.yaml:1: keys: this is empty"},
		{"models: {}", "t.yaml:1: models: this is empty"},
		{"keys:\n  web:\n    key: ${UNSET}", "t.yaml:3: keys.web.key: UNSET is not set"},
		{"keys:\n  web:\n    key: ${EMPTY}", "t.yaml:3: keys.web.key: EMPTY is not set, or is empty"},
		{"system: a ${hunter2", "t.yaml:1: system: write ${NAME}"},
		{"system: ${input:my-token}", "set TOOLCHAT_INPUT_MY_TOKEN"},
		{"keys:\n  web: {key: ${WEB_KEY}}", `t.yaml:2: did not find expected ',' or '}'; inside { } or [ ], put quotes around`},
		{"keys:\n  web:\n    key: *hunter2", "t.yaml:3: no anchor has the name after the *; put quotes around"},
		{"keys:\n  web:\n    key: !hunter2", "t.yaml:3: YAML tags are not supported"},
		{"model: a\nsystem: \"hunter2\nlisten: x\n", "t.yaml:2: a quote that opens here is never closed"},
		{"system: Rule one: hunter2", "put quotes around a value that holds a colon"},
		{"limits:\n\tmax_steps: 3", "t.yaml:2: found character that cannot start any token; indent with spaces"},
		{"limits:\n\u00a0\u00a0max_steps: 3", "t.yaml:2: this line has a non-breaking or invisible space (U+00A0)"},
		{"model:\u00a0a\n\nsystem: b", "t.yaml:1: mapping values are not allowed in this context; this line has a non-breaking"},
		{"model: “a”", "t.yaml:1: this line has curly quotes"},
		{"model: a\nsystem: caf\xe9", "t.yaml:2: this line is not UTF-8 text"},
		{"model: a\n---\nsystem: b", "t.yaml:2: a second YAML document"},
		{"```yaml\nmodel: a\n```", "t.yaml:1: found character that cannot start any token; remove the lines of Markdown"},
		{"tools:\n  builtin: [\n    // why\n    \"calculate\"]", "t.yaml:3: a comment in YAML starts with #"},
		{"- a", "write settings as key: value"},
		{"x-a: &a [*a]", "levels deep"},
		{strings.Repeat("[", 1<<15), "depth"},
		{"limits: {max_repeats: 1}", "limits.max_repeats: write 2 or more"},
		{"limits: {lease: 1ms}", "limits.lease: write 200ms or more"},
		{bomb, "with its aliases written out"},
		{"listen: 8080", `t.yaml:1: listen: "8080" is not an address; write host:port`},
		{"auth: off", "t.yaml:1: auth: the only value is none"},
		{"auth: none\nkeys: {a: {key: hunter2}}", "t.yaml:1: auth: none contradicts"},
		{"database_url: mysql://a:hunter2@b", "t.yaml:1: database_url: write postgres://"},
		{"cors:\n  origins:\n    - https://a.test\n    - https://b.test/", "t.yaml:4: cors.origins.1: write a scheme and a host"},
	} {
		_, err := load(t, "t.yaml", test.text, Flags{}, env{"EMPTY": ""})
		if err == nil || !strings.Contains(err.Error(), test.want) || !strings.HasPrefix(err.Error(), "t.yaml:") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q\n got: %v\nwant: %s", test.text, err, test.want)
		}
	}
	for text, want := range map[string]string{
		"{\n\"model\": hunter2\n}":                   "t.json:2: this is not JSON",
		"{\n// why\n\"limits\": {\n\"steps\": 1\n}}": `t.json:4: limits: unknown key "steps"; write max_steps`,
		"{\n“model”: \"a\"}":                         "this line has curly quotes",
	} {
		if _, err := load(t, "t.json", text, Flags{}, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	c, err := load(t, "t.yaml", "model: a\nmcpServers:\n  files:\n    command: srv\n", Flags{Model: "b"}, env{"OPENAI_BASE_URL": "x"})
	if err != nil {
		t.Fatal(err)
	}
	at := func(key string, path ...string) string {
		return c.Locate(setting.In(setting.Errorf(key, "bad"), path...)).Error()
	}
	equal(t, at("command", "tools", "mcp", "files"), "t.yaml:4: tools.mcp.files.command: bad")
	equal(t, at("url", "tools", "mcp", "files"), "t.yaml:3: tools.mcp.files.url: bad")
	equal(t, at("base_url", "providers", provider.Default), "OPENAI_BASE_URL: bad")
	equal(t, at("model"), "--model: bad")
	equal(t, at("system"), "system: bad")
	equal(t, c.Locate(nil), nil)
}

func TestOnlyLoopbackIsServedWithoutAKey(t *testing.T) {
	for listen, open := range map[string]bool{
		"127.0.0.1:80": false, "[::1]:80": false, "localhost:80": false,
		"0.0.0.0:80": true, ":80": true, "[::]:80": true, "192.0.2.1:80": true, "localhost.example.com:80": true,
	} {
		_, err := load(t, "t.yaml", "", Flags{Listen: listen}, env{"TOOLCHAT_API_KEY": ""})
		if open != (err != nil) || open && !strings.Contains(err.Error(), "-e TOOLCHAT_API_KEY") {
			t.Errorf("%s with no key: %v", listen, err)
		}
		for _, guard := range []env{{"TOOLCHAT_API_KEY": "k"}, {"TOOLCHAT_AUTH": "none"}} {
			if _, err := load(t, "t.yaml", "", Flags{Listen: listen}, guard); err != nil {
				t.Errorf("%s with %v: %v", listen, guard, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fullExample(f))
	f.Add(`{"servers": {"a": {"command": "${X:-y}"}}, "inputs": [], /* */ "tools": {"http": {"a": {"parameters": {"a": [1e3]}}}}}`)
	f.Add("x-a: &a {url: b}\ntools: {http: {c: {<<: [*a], parameters: *a}}}")
	f.Fuzz(func(t *testing.T, text string) {
		c := defaults()
		root, err := parse(text, false)
		if err != nil || adoptPastedServers(root) != nil {
			return
		}
		if (decoder{expander{env: secrets.lookup}}).decode(root, reflect.ValueOf(c).Elem()) != nil {
			return
		}
		for name, tool := range c.Tools.HTTP {
			if tool.Parameters != nil && !tool.Parameters.IsValid() {
				t.Errorf("the parameters of %s are not JSON: %s", name, tool.Parameters)
			}
		}
	})
}
