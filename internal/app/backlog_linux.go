package app

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// dropSYN is a socket filter that lets all pass but the first packet of a
// connection. Its client tries again after a second, and is then refused.
var dropSYN = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 13},         // TCP's flags.
	{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: 2, Jf: 1}, // SYN.
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
	{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1},
}

// emptyBacklog keeps new connections out of the listener's backlog, and waits
// until the server has accepted those that are in it.
func emptyBacklog(listener net.Listener) {
	tcp, _ := listener.(*net.TCPListener)
	socket, err := tcp.SyscallConn()
	if err != nil {
		return
	}
	_ = socket.Control(func(fd uintptr) { // It fails only if the listener is closed already.
		// Without the filter, the loop below still empties the backlog for a moment.
		_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(dropSYN)), Filter: &dropSYN[0]})
		const handshake = 10 * time.Millisecond
		for range lastWordsTimeout / handshake {
			time.Sleep(handshake)
			if waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); waiting == 0 {
				return
			}
		}
	})
}
