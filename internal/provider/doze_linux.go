package provider

import (
	"syscall"
	"time"
)

// doze sleeps, and meanwhile keeps small packets from waking the process.
func (s *socket) doze(pause time.Duration) {
	s.wakeAt(4 * socketBufferBytes)
	time.Sleep(pause)
	s.wakeAt(1)
}

func (s *socket) wakeAt(bytes int) {
	if system, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := system.SyscallConn(); err == nil {
			// These fail only on a closed socket, which the next read reports.
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
