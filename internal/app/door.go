package app

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// linger is how long a stopping service waits for requests on connections that it has kept alive.
const linger = time.Second

// door stops a server without losing a request. Server.Shutdown alone resets the
// connections in the listener's backlog, and closes idle ones although a request
// may be on its way; a client cannot tell that from a crash in the middle of a write.
type door struct {
	server   *http.Server
	listener net.Listener
	// served is closed when the server accepts no more.
	served chan struct{}

	closing                   atomic.Bool
	connections, begun, ended atomic.Int64
}

// newDoor takes over the server's Handler and ConnState.
func newDoor(server *http.Server, listener net.Listener) *door {
	d := &door{server: server, listener: listener, served: make(chan struct{})}
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.begun.Add(1)
		defer d.ended.Add(1)
		if d.closing.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			d.connections.Add(1)
		case http.StateClosed, http.StateHijacked:
			d.connections.Add(-1)
		}
	}
	return d
}

func (d *door) serve() error {
	defer close(d.served)
	return d.server.Serve(d.listener)
}

// close takes no new connection, and one last request on each that is open. It
// returns when all have been answered, or cuts them off when ctx ends.
func (d *door) close(ctx context.Context) {
	emptyBacklog(d.listener)
	d.listener.Close()
	<-d.served
	d.closing.Store(true)

	var seen int64
	for quietSince := time.Now(); d.connections.Load() > 0 && time.Since(quietSince) < linger && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
		if ended := d.ended.Load(); ended != seen || d.begun.Load() != ended {
			seen, quietSince = ended, time.Now()
		}
	}
	if d.server.Shutdown(ctx) != nil {
		d.server.Close()
	}
}
