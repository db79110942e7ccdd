// Package apptest runs the whole service inside a test, and holds each of its
// replies against the contract.
package apptest

import (
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"toolchat/internal/app"
	"toolchat/internal/config"
	"toolchat/internal/registry"
)

// Options describe a service.
type Options struct {
	// Provider is the default provider's base URL, usually a providertest.Server's.
	// Without one, model calls fail; a test never starts the local model.
	Provider string
	// Config is the config file's text.
	Config string
	// Env adds to and overrides the variables that Start sets.
	Env   map[string]string
	Tools []registry.Tool
}

// Service is a running service, and a client of it.
type Service struct {
	Client
	App  *app.App
	Logs *observer.ObservedLogs
	// ConfigPath is the file that App.Reload reads.
	ConfigPath string
	// Stop drains the service and waits for its end. The test's end calls it too.
	Stop func()
}

// Start runs the service on a free loopback port, with a data folder of its own.
func Start(t testing.TB, options Options) *Service {
	t.Helper()
	service, err := TryStart(t, options)
	if err != nil {
		t.Fatalf("the service did not start: %v", err)
	}
	return service
}

// TryStart is Start for settings that may be refused.
func TryStart(t testing.TB, options Options) (*Service, error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "toolchat.yaml")
	if err := os.WriteFile(path, []byte(options.Config), 0o600); err != nil {
		return nil, err
	}
	const nowhere = "http://127.0.0.1:1"
	env := map[string]string{
		"TOOLCHAT_CONFIG": path, "TOOLCHAT_LISTEN": "127.0.0.1:0", "TOOLCHAT_DATA_DIR": filepath.Join(dir, "data"),
		"OPENAI_BASE_URL": nowhere, "TOOLCHAT_GEOCODING_URL": nowhere, "TOOLCHAT_WEATHER_URL": nowhere, "TOOLCHAT_WIKIPEDIA_URL": nowhere,
	}
	if options.Provider != "" {
		env["OPENAI_BASE_URL"] = options.Provider
	}
	maps.Copy(env, options.Env)
	load := func() (*config.Config, error) {
		return config.Load(config.Flags{}, func(name string) (string, bool) { return env[name], env[name] != "" })
	}

	core, logs := observer.New(zap.DebugLevel)
	ctx, cancel := context.WithCancel(context.Background())
	service, err := app.New(ctx, app.Options{Load: load, Log: zap.New(core), Version: "test", Console: io.Discard, Tools: options.Tools})
	if err != nil {
		cancel()
		return nil, err
	}
	served := make(chan error, 1)
	go func() { served <- service.Serve(ctx) }()
	client := Client{T: t, URL: "http://" + service.Addr().String(), HTTP: &http.Client{Transport: &http.Transport{}}}
	stop := sync.OnceFunc(func() {
		client.HTTP.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			t.Errorf("the service failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return &Service{Client: client, App: service, Logs: logs, ConfigPath: path, Stop: stop}, nil
}

// Metric returns the sum of the samples whose lines start with prefix, such as
// `toolchat_tool_executions_total{status="ok"`. Labels are in alphabetical order.
func (c Client) Metric(prefix string) float64 {
	c.T.Helper()
	sum := 0.0
	for line := range strings.Lines(c.Get("/metrics").Want(http.StatusOK).Body) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			if err != nil {
				c.T.Fatal(err)
			}
			sum += value
		}
	}
	return sum
}
