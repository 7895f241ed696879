package sshexec

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A link is a TCP connection or a tunnel. It records when it last received data.
type link struct {
	net.Conn
	raw        syscall.RawConn // nil for a tunnel
	lastRead   atomic.Int64    // wall clock time, which advances while a laptop is suspended
	readFailed atomic.Bool

	// changed is signalled when a field below changes. Its lock guards those fields.
	changed                  *sync.Cond
	readsStarted, readsEnded int
	closed                   bool
}

func newLink(conn net.Conn, raw syscall.RawConn) *link {
	return &link{Conn: conn, raw: raw, changed: sync.NewCond(new(sync.Mutex))}
}

// dialLink connects through jump, or directly if that is nil.
func dialLink(ctx context.Context, jump *jumpConn, hostPort string) (*link, error) {
	if jump != nil {
		tunnel, err := jump.tunnel(ctx, hostPort)
		return newLink(tunnel, nil), err
	}
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	raw, err := tcp.(*net.TCPConn).SyscallConn()
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return newLink(tcp, raw), nil
}

func (l *link) Read(p []byte) (int, error) {
	l.update(func() { l.readsStarted++ })
	n, err := l.Conn.Read(p)
	l.update(func() { l.readsEnded++ })
	if n > 0 {
		l.lastRead.Store(time.Now().UnixNano())
	}
	if err != nil {
		l.readFailed.Store(true)
	} else if n < len(p) && l.raw != nil {
		// The socket is drained. Send the ACK now, or sshd may delay its next packet by 40 ms.
		_ = l.raw.Control(ackNow)
	}
	return n, err
}

func (l *link) Close() error {
	l.update(func() { l.closed = true })
	return l.Conn.Close()
}

func (l *link) update(change func()) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	change()
	l.changed.Broadcast()
}

// hasFailed reports whether the ssh package has given up the connection after a read error, a damaged
// packet or the server's disconnect message. That package ends the channels first and says why later. But it
// never reads again after these, so hasFailed waits for a Read or for the link to close.
// It may miss a server that breaks the rules of SSH's channels.
func (l *link) hasFailed() bool {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	for ended := l.readsEnded; l.readsStarted == ended; l.changed.Wait() {
		if l.closed {
			return true
		}
	}
	return false
}

func (l *link) sinceLastRead() time.Duration { return time.Since(time.Unix(0, l.lastRead.Load())) }
