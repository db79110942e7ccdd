package mcp

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// TestMain makes the test binary an MCP server when a test starts it as one.
func TestMain(m *testing.M) {
	switch quirk := os.Getenv("QUIRK"); quirk {
	case "":
		goleak.VerifyTestMain(m)
	case "sdk":
		_ = sdkServer().Run(context.Background(), &sdk.StdioTransport{})
	default:
		serveScript(quirk)
	}
}

type object = map[string]any

// parse reads configs as the loader does.
func parse(t testing.TB, servers object) map[string]Config {
	t.Helper()
	encoded, err := json.Marshal(servers)
	must(t, err)
	var configs map[string]Config
	must(t, json.Unmarshal(encoded, &configs, json.RejectUnknownMembers(true)))
	must(t, Check(configs))
	return configs
}

// self is the config of a child that is this binary.
func self(quirk string) object {
	binary, _ := os.Executable()
	return object{"command": binary, "env": object{"QUIRK": quirk, "GORACE": "atexit_sleep_ms=0"}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a pool, and a set whose tools are called through the registry.
type rig struct {
	testing.TB
	pool    *Pool
	set     *Set
	dir     string
	changed signal
	logs    *observer.ObservedLogs
}

func newRig(t testing.TB) *rig {
	core, logs := observer.New(zap.DebugLevel)
	r := &rig{TB: t, dir: t.TempDir(), changed: newSignal(), logs: logs}
	base := &http.Transport{}
	r.pool = NewPool(zap.New(core), base, r.changed.raise)
	r.pool.timing.firstRetry, r.pool.timing.urgentRetry, r.pool.timing.gather = 5*time.Millisecond, 5*time.Millisecond, time.Millisecond
	t.Cleanup(base.CloseIdleConnections)
	t.Cleanup(r.pool.Close)
	return r
}

func (r *rig) open(servers object) *rig {
	r.set = r.pool.Open(parse(r, servers), r.dir)
	r.set.Settle(r.Context())
	return r
}

// start opens one server, named s, which must become ready.
func start(t testing.TB, config object) *rig {
	t.Helper()
	return newRig(t).start(config)
}

func (r *rig) start(config object) *rig {
	r.Helper()
	if r.open(object{"s": config}); r.status().State != registry.SourceReady {
		r.Fatalf("the server is not ready: %+v\n%s", r.status(), r.logged())
	}
	return r
}

func (r *rig) status() registry.SourceStatus {
	_, statuses := r.set.Tools()
	return statuses[0]
}

func (r *rig) names() (names []string) {
	tools, _ := r.set.Tools()
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func (r *rig) tool(name string) registry.Tool {
	r.Helper()
	tools, _ := r.set.Tools()
	at := slices.Index(r.names(), name)
	if at < 0 {
		r.Fatalf("%s is not among %v", name, r.names())
	}
	return tools[at]
}

func (r *rig) revision() string { return r.set.servers[0].view().session.revision() }

// until waits, by the pool's signal, for a change.
func (r *rig) until(what string, happened func() bool) {
	r.Helper()
	for giveUp := time.After(time.Minute); !happened(); {
		select {
		case <-r.changed:
		case <-giveUp:
			r.Fatalf("still waiting until %s: %+v", what, r.status())
		}
	}
}

// poll waits for what happens in another process, which gives no signal.
func (r *rig) poll(what string, happened func() bool) {
	r.Helper()
	for began := time.Now(); !happened(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			r.Fatalf("still waiting until %s", what)
		}
	}
}

func (r *rig) logged() string {
	var lines []string
	for _, entry := range r.logs.All() {
		fields, _ := json.Marshal(entry.ContextMap())
		lines = append(lines, entry.Message+" "+string(fields))
	}
	return strings.Join(lines, "\n")
}

// journal counts the times that scripted children noted event.
func (r *rig) journal(event string) int {
	noted, _ := os.ReadFile(filepath.Join(r.dir, "journal"))
	return strings.Count(string(noted), "<"+event+">")
}

// snapshot is the tools as one run sees them.
type snapshot struct {
	testing.TB
	binding *registry.Binding
	ctx     context.Context
	header  http.Header
}

func (r *rig) snapshot(rules ...registry.Rule) snapshot {
	r.Helper()
	tools, _ := r.set.Tools()
	tooled, err := registry.New(tools, registry.Options{Rules: rules})
	must(r, err)
	binding, err := tooled.Bind(registry.Selection{})
	must(r, err)
	return snapshot{TB: r.TB, binding: binding, ctx: r.Context()}
}

// want calls a tool, checks the status and a part of the text, and returns the text.
func (s snapshot) want(name, args string, status registry.Status, part string) string {
	s.Helper()
	prepared := s.binding.Prepare(chat.ToolCall{ID: "call_1", Name: name, Arguments: args}, chat.Receipt{}, 1, &registry.Scope{Header: s.header})
	result := prepared.Rejected
	if result == nil {
		result = new(prepared.Run(s.ctx, 0, 1))
	}
	text := result.Text
	if result.Execution.Status != status || !strings.Contains(text, part) {
		s.Errorf("%s gave %s %q, want %s with %q", name, result.Execution.Status, chat.Clip(text, 600), status, part)
	}
	return text
}
