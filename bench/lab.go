package main

import (
	"cmp"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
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
	commands map[string][]string
	// runtimes are the versions of Go and of what the peers run on.
	runtimes   []string
	serverCore int
	provider   *script.Provider
	// outside plays the provider and the tools' services.
	outside *httptest.Server
	// secure, if set, plays the provider over TLS.
	secure *httptest.Server
	client *http.Client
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
	l := &lab{options: chosen, cache: cache, scratch: scratch, commands: map[string][]string{}, runtimes: []string{runtime.Version()}}
	l.openOutside()
	if err := l.prepare(ctx); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) openOutside() {
	l.provider = &script.Provider{}
	mux := http.NewServeMux()
	mux.Handle("/v1/", l.provider)
	mux.HandleFunc("/records/{id}", serveRecord)
	mux.HandleFunc("/records/{id}/{operation}", serveRecord)
	mux.Handle("/mcp/{count}", mcpHandler())
	l.outside = httptest.NewServer(mux)
	if l.TLS {
		l.secure = httptest.NewUnstartedServer(mux)
		l.secure.EnableHTTP2 = true
		l.secure.Config.ErrorLog = log.New(io.Discard, "", 0) // Servers that stop break off their handshakes.
		l.secure.StartTLS()
	}
	l.client = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 4096, IdleConnTimeout: time.Minute}}
}

// prepare builds on all cores, and then leaves one to the servers.
func (l *lab) prepare(ctx context.Context) (err error) {
	for _, c := range contenders {
		// The peers get their tool definitions from toolchat, so it is always needed.
		if c.name == toolchat.name || l.needsPeers() && slices.Contains(l.Servers, c.name) {
			progress("preparing %s", c.name)
			if l.commands[c.name], err = c.install(ctx, l); err != nil {
				return err
			}
		}
	}
	l.serverCore, err = process.SplitCores()
	return err
}

func (l *lab) providerURL() string { return cmp.Or(l.secure, l.outside).URL + "/v1" }

// trust makes Go, Python and Node accept the provider's certificate.
func (l *lab) trust() (env []string, err error) {
	if l.secure == nil {
		return nil, nil
	}
	file := filepath.Join(l.scratch, "provider.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.secure.Certificate().Raw})
	return []string{"SSL_CERT_FILE=" + file, "NODE_EXTRA_CA_CERTS=" + file}, os.WriteFile(file, certificate, 0o644)
}

func (l *lab) close() {
	for _, played := range []*httptest.Server{l.outside, l.secure} {
		if played != nil {
			played.CloseClientConnections()
			played.Close()
		}
	}
	os.RemoveAll(l.scratch)
}
