package app

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"go.uber.org/zap"

	"toolchat/internal/access"
	"toolchat/internal/config"
	"toolchat/internal/plan"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/setting"
	"toolchat/internal/tools/builtin"
	"toolchat/internal/tools/httptool"
	"toolchat/internal/tools/mcp"
)

// generation is all that is built from one reading of the settings. It yields a
// new snapshot each time that its MCP servers' tools change.
type generation struct {
	settings *config.Config
	models   *provider.Router
	keys     *access.Keyring
	tools    []registry.Tool
	sources  []registry.SourceStatus
	// awaited names the OpenAPI sources whose documents were out of reach.
	awaited  []string
	servers  *mcp.Set
	registry *registry.Registry
	users    sync.WaitGroup
}

// build makes a generation, or says which setting stands in the way.
func (a *App) build(ctx context.Context, settings *config.Config, previous *generation) (*generation, error) {
	next := &generation{settings: settings}
	keys := access.Settings{MasterKey: settings.APIKey, Keys: settings.Keys, ModelTools: map[string][]string{}}
	for name, model := range settings.Models {
		keys.ModelTools[name] = model.Tools
	}
	if previous != nil {
		keys.Previous = previous.keys
	}
	var err error
	if next.keys, err = access.NewKeyring(keys); err != nil {
		return nil, setting.In(err, "keys")
	}
	if next.models, err = provider.New(a.providerSettings(settings)); err != nil {
		return nil, err
	}
	if err := a.loadTools(ctx, next, previous); err != nil {
		return nil, setting.In(err, "tools")
	}
	next.servers = a.mcpServers.Open(settings.Tools.MCP, settings.Dir)
	if err := next.checkToolNames(next.tools, next.servers.Prefixes()); err != nil {
		next.servers.Close()
		return nil, err
	}
	return next, nil
}

func (a *App) providerSettings(settings *config.Config) provider.Settings {
	return provider.Settings{
		Providers: settings.Providers, Models: settings.Models, DefaultModel: settings.Model, System: settings.System,
		Local: &a.local, Observer: a.tracing.Observe(a.observer), HTTP: a.toProviders,
	}
}

// loadTools adds the tools that are known before any server has started.
func (a *App) loadTools(ctx context.Context, g, previous *generation) error {
	settings, transport := &g.settings.Tools, a.tracing.Transport(a.toTools)
	builtins, err := builtin.Tools(settings.Builtin, builtin.Config{Weather: settings.Weather, Search: settings.Search}, &http.Client{Transport: a.toTools})
	if err != nil {
		return err
	}
	declared, err := httptool.Tools(settings.HTTP, transport)
	if err != nil {
		return setting.In(err, "http")
	}
	g.tools = slices.Concat(a.options.Tools, builtins, declared)
	for _, name := range slices.Sorted(maps.Keys(settings.OpenAPI)) {
		if err := a.loadDocument(ctx, g, previous, name); err != nil {
			return setting.In(err, "openapi", name)
		}
	}
	return setting.In(mcp.Check(settings.MCP), "mcp")
}

// checkToolNames finds settings that name a tool which cannot exist: it is not
// among tools, and does not start with one of the prefixes of those that come late.
func (g *generation) checkToolNames(tools []registry.Tool, late []string) error {
	for _, name := range g.awaited {
		late = append(late, name+"_")
	}
	if err := registry.CheckRules(g.settings.Tools.Policy, tools, late); err != nil {
		return setting.In(err, "tools", "policy")
	}
	for _, name := range slices.Sorted(maps.Keys(g.settings.Models)) {
		if err := registry.CheckGlobs(g.settings.Models[name].Tools, tools, late); err != nil {
			return setting.In(err, "models", name, "tools")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.settings.Keys)) {
		if err := registry.CheckGlobs(g.settings.Keys[name].Tools, tools, late); err != nil {
			return setting.In(err, "keys", name, "tools")
		}
	}
	return nil
}

// publish makes g, with its servers' present tools, the snapshot that new
// requests get. The caller holds a.mu.
func (a *App) publish(g *generation) error {
	tools, sources := g.allTools()
	options := registry.Options{Rules: g.settings.Tools.Policy, NoRepair: !g.settings.Tools.Repair}
	if a.current != nil {
		options.Previous = a.current.registry
	}
	registered, err := registry.New(tools, options)
	if err != nil {
		return setting.In(err, "tools")
	}
	g.registry, a.current = registered, g
	a.live.Replace(&plan.Snapshot{
		Config: g.settings, Registry: registered, Sources: sources, Models: g.models, Keys: g.keys, Observer: a.observer, Users: &g.users,
		Settle: func(ctx context.Context) {
			g.servers.Settle(ctx)
			a.toolsChanged() // The pool's own call may not have come yet.
		},
	})
	a.metrics.Sources(sources, len(tools))
	return nil
}

// allTools leaves out a server's tool whose name is taken, so that a server can
// neither take another tool's calls nor break the registry.
func (g *generation) allTools() ([]registry.Tool, []registry.SourceStatus) {
	served, statuses := g.servers.Tools()
	if len(served) == 0 {
		return g.tools, slices.Concat(g.sources, statuses)
	}
	taken := make(map[string]bool, len(g.tools))
	for _, tool := range g.tools {
		taken[tool.Name] = true
	}
	tools := slices.Clone(g.tools)
	for _, tool := range served {
		if !taken[tool.Name] {
			tools = append(tools, tool)
			continue
		}
		status := &statuses[slices.IndexFunc(statuses, func(status registry.SourceStatus) bool { return status.Name == tool.Source })]
		status.Skipped = append(slices.Clip(status.Skipped), registry.Skipped{Name: tool.Name, Reason: "another source has a tool of this name"})
	}
	return tools, slices.Concat(g.sources, statuses)
}

func (a *App) generation() *generation {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}

func (a *App) toolsChanged() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return
	}
	if err := a.publish(a.current); err != nil {
		a.options.Log.Error("the changed tools were not applied", zap.Error(err))
	}
}
