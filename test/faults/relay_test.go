//go:build external

package faults

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// relay stands for a network that can fall silent: it then passes nothing on, and closes nothing.
type relay struct {
	// url leads through the relay.
	url     string
	silence sync.RWMutex
}

func newRelay(t *testing.T, target string) *relay {
	address, err := url.Parse(target)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	host := address.Host
	address.Host = listener.Addr().String()
	r := &relay{url: address.String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", host)
			if err != nil {
				near.Close()
				continue
			}
			go r.pass(near, far)
			go r.pass(far, near)
		}
	}()
	return r
}

func (r *relay) pass(from, to net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := from.Read(buffer)
		r.silence.RLock()
		_, writeErr := to.Write(buffer[:n])
		r.silence.RUnlock()
		if readErr != nil || writeErr != nil {
			return
		}
	}
}
