package app

import (
	"sync/atomic"

	"toolchat/internal/localmodel"
	"toolchat/internal/problem"
)

// lazyLocal is the local model, which starts only once the settings have proved
// good and call for it. That can be at a reload.
type lazyLocal struct {
	server atomic.Pointer[localmodel.Server]
}

func (l *lazyLocal) start(options localmodel.Options) {
	if l.server.Load() == nil {
		l.server.Store(localmodel.Start(options))
	}
}

// Endpoint makes lazyLocal a provider.Local.
func (l *lazyLocal) Endpoint() (baseURL, apiKey string, err error) {
	if server := l.server.Load(); server != nil {
		return server.Endpoint()
	}
	return "", "", problem.New(problem.ModelNotReady, "The local model is starting.")
}

func (l *lazyLocal) close() {
	if server := l.server.Load(); server != nil {
		server.Close()
	}
}
