package provider

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxIdleConnections is high because every conversation in progress returns
	// a connection between its steps, and one that finds no room is closed.
	maxIdleConnections    = 4096
	idleConnectionTimeout = 90 * time.Second
)

type origin struct{ scheme, host string }

// pool keeps connections between requests.
type pool struct {
	mu sync.Mutex
	// idle holds each origin's connections, with the longest unused first.
	idle map[origin][]*connection
	// reaper is set while there may be idle connections.
	reaper *time.Timer
}

func (p *pool) take(to origin) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[to]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	conn := conns[last]
	p.idle[to] = slices.Delete(conns, last, last+1)
	return conn
}

func (p *pool) put(conn *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[conn.origin]) >= maxIdleConnections {
		conn.hangUp()
		return
	}
	if p.reaper == nil {
		p.idle = map[origin][]*connection{}
		p.reaper = time.AfterFunc(idleConnectionTimeout, func() { p.closeIdle(idleConnectionTimeout) })
	}
	conn.idleSince = time.Now()
	p.idle[conn.origin] = append(p.idle[conn.origin], conn)
}

// closeIdle closes the connections that have been unused for at least age.
func (p *pool) closeIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, conns := range p.idle {
		old := 0
		for ; old < len(conns) && time.Since(conns[old].idleSince) >= age; old++ {
			conns[old].hangUp()
		}
		if p.idle[to] = slices.Delete(conns, 0, old); old == len(conns) {
			delete(p.idle, to)
		}
	}
	switch {
	case len(p.idle) > 0:
		p.reaper.Reset(idleConnectionTimeout / 3)
	case p.reaper != nil:
		p.reaper.Stop()
		p.reaper = nil
	}
}
