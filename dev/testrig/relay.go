package testrig

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// One direction holds at most this much: 20 ms of 800 MB/s, even in 16 KiB reads.
const (
	chunkSize      = 64 << 10
	chunksInFlight = 1024
)

// Relay is a slow or failing network between a client and a server.
type Relay struct {
	Addr string // dial this in place of the server

	mu    sync.Mutex
	links []*link
	// trap is called once this many more pieces have come from clients.
	trap      func()
	untilTrap int

	clock roundClock
}

// StartRelay forwards connections to the address to. Data takes half of
// roundTrip each way, and opening a connection takes one roundTrip more.
func StartRelay(t TB, to string, roundTrip time.Duration) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{Addr: listener.Addr().String()}
	var accepting, forwarding sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l := &link{client: client, delay: roundTrip / 2, onSend: r.count, clock: &r.clock}
			l.ctx, l.cancel = context.WithCancel(context.Background())
			r.mu.Lock()
			r.links = append(r.links, l)
			r.mu.Unlock()
			forwarding.Go(func() { l.run(to) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		r.Drop()
		forwarding.Wait()
	})
	return r
}

// Silence stops the connections that are open now from forwarding anything,
// even a close. New connections work.
func (r *Relay) Silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.silent.Store(true)
	}
}

// Garble makes the connections that are open now change what the server sends. They stay open.
func (r *Relay) Garble() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.garbled.Store(true)
	}
}

// Drop closes the connections that are open now.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.close()
	}
	r.links = nil
}

// After calls fault once clients have sent n more pieces of data, just before
// the last of them goes on to the server. A nil fault takes that back.
func (r *Relay) After(n int, fault func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.untilTrap, r.trap = n, fault
}

func (r *Relay) count() {
	r.mu.Lock()
	r.untilTrap--
	trap, due := r.trap, r.untilTrap == 0
	r.mu.Unlock()
	if due && trap != nil {
		trap()
	}
}

// link is one relayed connection.
type link struct {
	client          net.Conn
	delay           time.Duration // each way
	onSend          func()
	clock           *roundClock
	silent, garbled atomic.Bool
	ctx             context.Context
	cancel          context.CancelFunc
}

// chunk is data in flight. One with no data is the end of the stream.
type chunk struct {
	data  []byte
	due   time.Time
	round int
}

func (l *link) close() {
	l.cancel()
	l.client.Close()
}

func (l *link) run(to string) {
	var receiving, delivering sync.WaitGroup
	defer receiving.Wait()
	defer l.close()

	sleepUntil(time.Now().Add(2 * l.delay))
	server, err := new(net.Dialer).DialContext(l.ctx, "tcp", to)
	if err != nil {
		return
	}
	context.AfterFunc(l.ctx, func() { server.Close() })
	for src, dst := range map[net.Conn]net.Conn{l.client: server, server: l.client} {
		wire := make(chan chunk, chunksInFlight)
		receiving.Go(func() { l.receive(src, wire) })
		delivering.Go(func() { l.deliver(wire, dst.(*net.TCPConn)) })
	}
	delivering.Wait()
}

func (l *link) receive(src net.Conn, wire chan<- chunk) {
	defer close(wire)
	buf := make([]byte, chunkSize)
	for {
		n, err := src.Read(buf)
		if n > 0 && src == l.client {
			l.onSend()
		}
		select {
		case wire <- chunk{bytes.Clone(buf[:n]), time.Now().Add(l.delay), l.clock.stamp(src == l.client)}:
		case <-l.ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (l *link) deliver(wire <-chan chunk, dst *net.TCPConn) {
	for c := range wire {
		sleepUntil(c.due)
		if l.silent.Load() {
			<-l.ctx.Done()
			return
		}
		l.clock.arrive(dst == l.client, c.round)
		if len(c.data) > 0 && dst == l.client && l.garbled.Load() {
			c.data[len(c.data)-1]++
		}
		if len(c.data) == 0 {
			_ = dst.CloseWrite() // fails only if dst has gone already
		} else if _, err := dst.Write(c.data); err != nil {
			return
		}
	}
}

// sleepUntil sleeps in the kernel, because Go's timers wake up to a millisecond
// late, which is 5% of a 20 ms delay.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		timeout := unix.NsecToTimeval(left.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // if interrupted, goes round again
	}
}
