//go:build !linux

package app

import "net"

// emptyBacklog needs Linux's socket filters. Elsewhere, closing the listener resets its backlog.
func emptyBacklog(net.Listener) {}
