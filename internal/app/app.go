// Package app wires the service together. The program is a value, so that tests
// run the same wiring as the binary.
package app

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"

	"go.uber.org/zap"

	"toolchat/internal/api"
	"toolchat/internal/config"
	"toolchat/internal/localmodel"
	"toolchat/internal/plan"
	"toolchat/internal/provider"
	"toolchat/internal/registry"
	"toolchat/internal/runs"
	"toolchat/internal/telemetry"
	"toolchat/internal/tools/mcp"
	"toolchat/internal/tools/remote"
)

// Options are what an App needs from the process around it.
type Options struct {
	// Load reads the settings, at the start and for each reload.
	Load    func() (*config.Config, error)
	Log     *zap.Logger
	Version string
	// Console gets what is meant for a person: the curl line and download progress.
	Console io.Writer
	// Tools are Go tools to serve beside the configured ones.
	Tools []registry.Tool
}

// App is the whole service.
type App struct {
	options  Options
	metrics  *telemetry.Metrics
	tracing  *telemetry.Tracing
	observer *observer
	live     plan.Live
	runs     *runs.Service

	// These outlive a reload, so that it closes no connection and restarts no child.
	toProviders *provider.Transport
	toTools     *http.Transport
	mcpServers  *mcp.Pool
	local       lazyLocal

	listener, metricsListener net.Listener

	reloading sync.Mutex // One reload at a time. It may wait on the network, so it is not mu.
	mu        sync.Mutex // Guards current, and orders the snapshots.
	current   *generation
	retiring  sync.WaitGroup
}

// New loads the settings, builds the service and opens its listeners. Serve must follow.
func New(ctx context.Context, options Options) (*App, error) {
	settings, err := options.Load()
	if err != nil {
		return nil, err
	}
	tracing, err := telemetry.NewTracing(ctx, options.Version)
	if err != nil {
		return nil, err
	}
	a := assemble(options, tracing)
	if err = a.apply(ctx, settings); err == nil {
		err = a.listen(settings)
	}
	if err == nil {
		a.startLocalModel()
		err = a.startRuns(settings)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// startRuns comes last, so that a process that cannot serve takes over no run.
func (a *App) startRuns(settings *config.Config) error {
	a.runs = runs.New(settings, &a.live, a.options.Log)
	err := a.runs.Start()
	if err != nil {
		a.listener.Close()
		if a.metricsListener != nil {
			a.metricsListener.Close()
		}
	}
	return settings.Locate(err)
}

func assemble(options Options, tracing *telemetry.Tracing) *App {
	a := &App{
		options: options, metrics: telemetry.NewMetrics(), tracing: tracing,
		toProviders: provider.NewTransport(), toTools: remote.NewTransport(),
	}
	a.observer = &observer{log: options.Log, metrics: a.metrics, tracing: tracing}
	a.mcpServers = mcp.NewPool(options.Log, tracing.Transport(a.toTools), a.toolsChanged)
	return a
}

// Report is what Check found.
type Report struct {
	Tools   []*registry.Entry
	Sources []registry.SourceStatus
	// Unmatched is about a setting that names a tool which its MCP server does not
	// offer. It stops no start, since the server may yet add the tool.
	Unmatched error
}

// Check builds what the settings describe, without serving, and returns the
// tools once each source is up or has failed.
func Check(ctx context.Context, settings *config.Config) (Report, error) {
	a := assemble(Options{Log: zap.NewNop(), Console: io.Discard}, nil)
	defer a.close()
	if err := a.apply(ctx, settings); err != nil {
		return Report{}, err
	}
	starting := a.live.Acquire()
	defer starting.Release()
	starting.Settle(ctx)
	settled := a.live.Acquire()
	defer settled.Release()
	g := a.generation()
	tools, _ := g.allTools()
	unmatched := g.checkToolNames(tools, g.servers.Prefixes(registry.SourceReady))
	return Report{Tools: settled.Registry.Entries(), Sources: settled.Sources, Unmatched: settings.Locate(unmatched)}, nil
}

// Addr returns the address of the API.
func (a *App) Addr() net.Addr { return a.listener.Addr() }

func (a *App) handler() http.Handler {
	server := &api.Server{Live: &a.live, Runs: a.runs, Metrics: a.metrics, Log: a.options.Log}
	return a.tracing.Middleware(server.Handler())
}

// startLocalModel starts llama.cpp if a request could reach it.
func (a *App) startLocalModel() {
	snapshot := a.live.Acquire()
	defer snapshot.Release()
	if settings := snapshot.Config; a.providerSettings(settings).NeedsLocal() {
		a.local.start(localmodel.Options{Model: settings.LocalModel, DataDir: settings.DataDir, Console: a.options.Console, Log: a.options.Log})
	}
}

func (a *App) close() {
	if a.runs != nil {
		a.runs.Close()
	}
	a.mcpServers.Close()
	a.retiring.Wait()
	a.local.close()
	a.toProviders.CloseIdleConnections()
	a.toTools.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), lastWordsTimeout)
	defer cancel()
	if err := a.tracing.Shutdown(ctx); err != nil {
		a.options.Log.Warn("some spans were not sent", zap.Error(err))
	}
}
