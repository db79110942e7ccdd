// Package mcp turns the tools of MCP servers into registry tools, and keeps
// those servers running.
//
// A Pool lives as long as the service and a Set as long as one config. A server
// outlives its connections, each of which is a session.
package mcp

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// timing holds the waits, which tests shorten.
type timing struct {
	start    time.Duration // To connect and list the tools. npx may have to download the server first.
	discover time.Duration // For a server to answer the current revision's first request.
	stall    time.Duration // For a running server to answer, on top of what its list usually takes.
	poll     time.Duration // Between listings that nothing asked for.
	gather   time.Duration // For a burst of changes to end.
	// The bounds of the wait before another attempt, and the most that a waiting call or a change is held back.
	firstRetry, lastRetry, urgentRetry time.Duration
}

var defaultTiming = timing{
	start: time.Minute, discover: 5 * time.Second, stall: 10 * time.Second, poll: time.Minute, gather: 50 * time.Millisecond,
	firstRetry: 100 * time.Millisecond, lastRetry: 30 * time.Second, urgentRetry: time.Second,
}

// Pool owns the connections to all MCP servers, across reloads.
type Pool struct {
	log     *zap.Logger
	base    http.RoundTripper
	timing  timing
	changes signal
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	servers map[identity]*server
}

// NewPool returns an empty pool that reaches HTTP servers through base. It calls
// changed, from one goroutine and once for a burst, after a server's tools or
// state have changed.
func NewPool(log *zap.Logger, base http.RoundTripper, changed func()) *Pool {
	p := &Pool{log: log, base: base, timing: defaultTiming, changes: newSignal(), servers: map[identity]*server{}}
	p.life, p.end = context.WithCancel(context.Background())
	// Close does not wait for this goroutine, so its caller may hold a lock that changed takes.
	go func() {
		for {
			select {
			case <-p.changes:
				if p.life.Err() == nil {
					changed()
				}
			case <-p.life.Done():
				return
			}
		}
	}()
	return p
}

// Open returns at once and connects in the background. The configs should have
// passed Check, and dir is the folder that their relative paths start from. A
// server whose config is the same in an open Set is shared with it.
func (p *Pool) Open(configs map[string]Config, dir string) *Set {
	set := &Set{}
	set.close = sync.OnceFunc(func() { p.release(set.servers) })
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		config := configs[name]
		if config.off() {
			set.disabled = append(set.disabled, name)
		} else {
			set.servers = append(set.servers, p.share(name, config, dir))
		}
	}
	return set
}

func (p *Pool) share(name string, config Config, dir string) *server {
	id := config.identity(name, dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[id]
	if s == nil {
		s = newServer(p, id, name, config, dir)
		p.servers[id] = s
		if p.life.Err() == nil {
			p.running.Go(s.supervise)
		}
	}
	s.users++
	return s
}

func (p *Pool) release(servers []*server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range servers {
		if s.users--; s.users == 0 {
			delete(p.servers, s.id)
			s.end()
		}
	}
}

// Close ends every connection and child, and waits for them.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.running.Wait()
}

// signal wakes one goroutine, once for any number of raises.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}

// sleep waits for the delay or for wake, which may be nil, and reports whether ctx goes on.
func sleep(ctx context.Context, delay time.Duration, wake signal) bool {
	select {
	case <-time.After(delay):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
