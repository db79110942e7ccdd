package main

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"toolchat/bench/internal/process"
	"toolchat/bench/internal/script"
)

// requestTimeout ends a benchmark whose server hangs.
const requestTimeout = 5 * time.Minute

// lab holds what all measurements share.
type lab struct {
	options
	// cache outlasts the run, and scratch does not. Neither is in the system's
	// temporary folder, which may be in memory and would flatter SQLite.
	cache, scratch string
	// commands start the servers, by name.
	commands   map[string][]string
	serverCore int
	provider   *script.Provider
	// outside plays the provider and the tools' services.
	outside *httptest.Server
	client  *http.Client
}

func newLab(ctx context.Context, chosen options) (*lab, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache = filepath.Join(cache, "toolchat-bench")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(cache, "run-")
	if err != nil {
		return nil, err
	}
	l := &lab{options: chosen, cache: cache, scratch: scratch, commands: map[string][]string{}}
	l.openOutside()
	if err := l.prepare(ctx); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) openOutside() {
	l.provider = &script.Provider{}
	routes := http.NewServeMux()
	routes.Handle("/v1/", l.provider)
	l.outside = httptest.NewServer(routes)
	l.client = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 4096, IdleConnTimeout: time.Minute}}
}

// prepare builds on all cores, and then leaves one to the servers.
func (l *lab) prepare(ctx context.Context) (err error) {
	for _, c := range contenders {
		// The peers get their tool definitions from toolchat, so it is always needed.
		if c.name == toolchat.name || slices.Contains(l.Servers, c.name) {
			progress("preparing %s", c.name)
			if l.commands[c.name], err = c.install(ctx, l); err != nil {
				return err
			}
		}
	}
	l.serverCore, err = process.SplitCores()
	return err
}

func (l *lab) close() {
	l.outside.Close()
	os.RemoveAll(l.scratch)
}

// server is a running contender.
type server struct {
	*process.Process
	contender
	lab *lab
	// profiler is the address of the profiling hook, if the server has one.
	profiler string
}

// start runs a contender in a new folder that holds the files.
func (l *lab) start(ctx context.Context, c contender, files map[string]string) (*server, error) {
	dir, err := os.MkdirTemp(l.scratch, c.name)
	if err != nil {
		return nil, err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return nil, err
		}
	}
	address, err := process.FreeAddress()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(address)
	s := &server{contender: c, lab: l}
	if l.Profile != "" && c.name == toolchat.name {
		if s.profiler, err = process.FreeAddress(); err != nil {
			return nil, err
		}
	}
	s.Process, err = process.Start(ctx, process.Spec{
		Command: l.commands[c.name],
		Env: []string{
			"HOME=" + dir, "OPENAI_BASE_URL=" + l.outside.URL + "/v1", "OPENAI_API_KEY=scripted-key",
			"TOOLCHAT_LISTEN=" + address, "TOOLCHAT_DATA_DIR=" + filepath.Join(dir, dataFolder), "PROFILE_LISTEN=" + s.profiler,
			"PORT=" + port, "TOOLS_FILE=" + toolsFile, "LANGSMITH_TRACING=false", "NODE_ENV=production",
		},
		Dir: dir, Log: filepath.Join(dir, "server.log"), Core: l.serverCore, URL: "http://" + address,
	})
	return s, err
}

func (s *server) stop() {
	s.lab.client.CloseIdleConnections()
	s.Stop()
	os.RemoveAll(s.Dir)
}

// The files in a server's folder.
const (
	configFile = "toolchat.yaml"
	toolsFile  = "tools.json"
	dataFolder = "data"
)

// httpTools declares count made-up tools.
func (l *lab) httpTools(count int) script.Object {
	tools := script.Object{}
	for i := range count {
		description, parameters := script.Tool(i)
		tools[script.ToolName(i)] = script.Object{"description": description, "parameters": parameters, "url": l.outside.URL + "/records/{id}"}
	}
	return tools
}

// config gives toolchat the calculator and enough other tools to make count.
func (l *lab) config(count int) map[string]string {
	return configOf(script.Object{"builtin": []string{"calculate"}, "http": l.httpTools(count - 1)})
}

func configOf(tools script.Object) map[string]string {
	return map[string]string{configFile: script.JSON(script.Object{"tools": tools})}
}
