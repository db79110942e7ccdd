package main

import (
	"context"
	"net"
	"os"
	"path/filepath"

	"toolchat/bench/internal/process"
)

// contender is a server that can be measured.
type contender struct {
	name, title string
	// install returns the command that starts it.
	install func(context.Context, *lab) ([]string, error)
	// slowness, if set, divides its conversations and limits its turns, to keep
	// the benchmark short.
	slowness int
	// bytesOnly means that it runs no tools and returns no transcript.
	bytesOnly bool
}

var (
	toolchat = contender{name: "toolchat", title: "toolchat", install: buildToolchat}
	plain    = contender{name: "plain", title: "plain loop", install: goPeer("plain")}

	contenders = []contender{
		toolchat,
		plain,
		{name: "floor", title: "bytes only", install: goPeer("floor"), bytesOnly: true},
		{name: "aisdk", title: "Vercel AI SDK", install: installAISDK, slowness: 5},
		{name: "langchain", title: "LangChain", install: installLangChain, slowness: 20},
	}
)

// The files in a server's folder.
const (
	configFile = "toolchat.yaml"
	toolsFile  = "tools.json"
	dataFolder = "data"
)

// server is a running contender.
type server struct {
	*process.Process
	contender
	lab *lab
	dir string
	// profiler is the address of the profiling hook, if the server has one.
	profiler string
}

// start runs a contender in a new folder that holds the files.
func (l *lab) start(ctx context.Context, c contender, files map[string]string) (*server, error) {
	dir, err := os.MkdirTemp(l.scratch, c.name)
	if err != nil {
		return nil, err
	}
	s := &server{contender: c, lab: l, dir: dir}
	return s, s.launch(ctx, files)
}

// launch starts a new process in the server's folder, after writing the files there.
func (s *server) launch(ctx context.Context, files map[string]string) error {
	s.halt()
	if err := writeFiles(s.dir, files); err != nil {
		return err
	}
	address, err := process.FreeAddress()
	if err != nil {
		return err
	}
	if s.lab.Profile != "" && s.name == toolchat.name {
		if s.profiler, err = process.FreeAddress(); err != nil {
			return err
		}
	}
	trust, err := s.lab.trust()
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(address)
	s.Process, err = process.Start(ctx, process.Spec{
		Command: s.lab.commands[s.name],
		Env: append(trust,
			"HOME="+s.dir, "OPENAI_BASE_URL="+s.lab.providerURL(), "OPENAI_API_KEY=scripted-key",
			"TOOLCHAT_LISTEN="+address, "TOOLCHAT_DATA_DIR="+filepath.Join(s.dir, dataFolder), "PROFILE_LISTEN="+s.profiler,
			"PORT="+port, "TOOLS_FILE="+toolsFile, "LANGSMITH_TRACING=false", "NODE_ENV=production",
		),
		Dir: s.dir, Log: filepath.Join(s.dir, "server.log"), Core: s.lab.serverCore, URL: "http://" + address,
	})
	return err
}

// halt ends the process and keeps its folder.
func (s *server) halt() {
	if s.Process != nil {
		s.lab.client.CloseIdleConnections()
		s.Stop()
		s.Process = nil
	}
}

func (s *server) discard() {
	s.halt()
	os.RemoveAll(s.dir)
}
