package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"toolchat/internal/registry"
)

// server keeps one configured server connected and its list of tools fresh.
type server struct {
	pool   *Pool
	id     identity
	users  int // Guarded by pool.mu.
	name   string
	config Config
	dir    string
	log    *zap.Logger
	// credentials is nil for a child.
	credentials *credentials

	life   context.Context
	end    context.CancelFunc
	wanted signal // A call is waiting for a session.

	mu      sync.Mutex
	current view
}

// view is what is known of a server at one moment.
type view struct {
	state  registry.SourceState
	reason string
	// catalogue is kept while the server is down, so that a restart does not change the model's tools.
	catalogue *catalogue
	session   *session
	// attempted is closed when the next attempt to connect has ended.
	attempted chan struct{}
}

func newServer(pool *Pool, id identity, name string, config Config, dir string) *server {
	s := &server{
		pool: pool, id: id, name: name, config: config, dir: dir, wanted: newSignal(),
		log:     pool.log.With(zap.String("source", sourceOf(name))),
		current: view{state: registry.SourceStarting, catalogue: &catalogue{}, attempted: make(chan struct{})},
	}
	s.life, s.end = context.WithCancel(pool.life)
	if config.address() != "" {
		s.credentials = newCredentials(config.Auth, pool.base)
	}
	return s
}

func sourceOf(name string) string { return "mcp:" + name }

func (s *server) isChild() bool { return s.credentials == nil }

func (s *server) view() view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// update changes the view, and tells of the change if it can be seen from outside.
func (s *server) update(change func(*view)) {
	s.mu.Lock()
	before := s.current
	change(&s.current)
	after := s.current
	s.mu.Unlock()

	if s.life.Err() != nil || after.state == before.state && after.reason == before.reason && after.catalogue == before.catalogue {
		return
	}
	if after.state == registry.SourceDown {
		s.log.Warn("MCP server is down", zap.String("reason", after.reason))
	} else {
		s.log.Info("MCP server is ready", zap.String("revision", after.session.revision()),
			zap.Int("tools", len(after.catalogue.tools)), zap.Int("skipped", len(after.catalogue.skipped)))
	}
	s.pool.changes.raise()
}

func (v *view) fail(err error) { v.state, v.reason = registry.SourceDown, err.Error() }

func (t timing) retries() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: t.firstRetry, MaxInterval: t.lastRetry, Multiplier: 2, RandomizationFactor: 0.2}
}

// supervise connects, and connects again, for as long as the server is in use.
func (s *server) supervise() {
	for _, warning := range s.config.warnings() {
		s.log.Warn(warning)
	}
	timing := s.pool.timing
	retries := timing.retries()
	for {
		if session := s.attempt(); session != nil {
			began := time.Now()
			s.watch(session)
			s.dispose(session)
			if time.Since(began) > timing.lastRetry {
				retries.Reset()
			}
		}
		delay := retries.NextBackOff()
		least := min(delay, timing.urgentRetry)
		if !sleep(s.life, least, nil) || !sleep(s.life, delay-least, s.wanted) {
			return
		}
	}
}

// attempt connects and lists the tools. It returns nil if either failed.
func (s *server) attempt() *session {
	ctx, cancel := withPatience(s.life, s.pool.timing.start)
	defer cancel()
	var found *catalogue
	session, err := s.dial(ctx)
	if err == nil {
		if found, err = s.list(ctx, session); err != nil {
			session.close()
			session = nil
		}
	}
	s.wanted.clear()
	s.update(func(v *view) {
		close(v.attempted)
		v.attempted, v.session = make(chan struct{}), session
		if err != nil {
			v.fail(err)
		} else {
			v.state, v.reason, v.catalogue = registry.SourceReady, "", found
		}
	})
	return session
}

// watch lists the tools again when they may have changed, which also shows
// whether the server still answers. It returns when the session is retired.
func (s *server) watch(session *session) {
	timing := s.pool.timing
	wait, gather := timing.poll, timing.gather
	for last := time.Now(); sleep(session.life, wait, session.stale); last = time.Now() {
		// Some servers announce changes without end, even in answer to a listing.
		if gather = min(2*gather, timing.urgentRetry); time.Since(last) > timing.urgentRetry {
			gather = timing.gather
		}
		sleep(session.life, gather, nil)
		session.stale.clear()
		ctx, cancel := withPatience(session.life, timing.stall+3*session.listingTook)
		found, err := s.list(ctx, session)
		cancel()

		wait = timing.poll
		switch {
		case err == nil:
			s.update(func(v *view) { v.catalogue = found })
		case session.life.Err() != nil:
		case session.survives(err):
			s.log.Warn("MCP server keeps its last list of tools", zap.Error(err))
			wait = min(timing.stall, timing.poll)
		case session.expired(session.life, err):
			session.retire(errExpired)
		default:
			session.retire(err)
		}
	}
}

// dispose closes a retired session once its calls have ended.
func (s *server) dispose(session *session) {
	if cause := context.Cause(session.life); !errors.Is(cause, errExpired) {
		s.update(func(v *view) { v.fail(cause) })
	}
	if s.isChild() {
		session.close() // Two copies of a program might fight over its files.
	} else {
		s.pool.running.Go(session.close)
	}
}

// await returns a view with a session to call on. If there is none, it waits
// for one attempt to connect.
func (s *server) await(ctx context.Context) (view, error) {
	current := s.view()
	if current.session != nil && current.session.life.Err() == nil {
		return current, nil
	}
	s.wanted.raise()
	select {
	case <-current.attempted:
	case <-ctx.Done():
		return view{}, errors.New("its server is not ready yet")
	case <-s.life.Done():
		return view{}, errors.New("its server was shut down")
	}
	if current = s.view(); current.session == nil {
		return view{}, fmt.Errorf("its server is down: %s", current.reason)
	}
	return current, nil
}
