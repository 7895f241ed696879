package sshexec

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Pool holds the connections to one Target. It opens them on demand, and closes them when
// they are idle or unresponsive, or when its context ends.
//
// A connection carries one command at a time. Commands are sent unmarked, so only the
// connection identifies the processes to kill when a command is cancelled.
type Pool struct {
	ctx       context.Context
	account   *account
	jumpLock  *semaphore.Weighted // held while a tunnel gets its connection
	stopWatch func() bool         // stops watching ctx

	mu                     sync.Mutex
	idle                   []*pooledConn // the most recently used is last
	busy, waiting, dialing int
	releases               int  // total so far, to detect progress
	backingOff             bool // set for dialBackoff after a failed dial
	retired                bool
	next                   *wakeup
	jump                   *jumpConn // nil while there is no tunnel
}

// A pooledConn is a connection that belongs to a Pool.
type pooledConn struct {
	*conn
	expiry   *time.Timer
	released time.Time // when its last command ended
}

// A wakeup tells the waiting commands that the pool has changed.
type wakeup struct {
	done chan struct{}
	err  error // set if the dial that they waited for failed
}

// NewPool returns an empty pool, whose connections close when ctx ends. Each command's context
// must end when ctx does.
func (d *Dialer) NewPool(ctx context.Context, target Target) *Pool {
	p := &Pool{ctx: ctx, account: newAccount(d, target), jumpLock: semaphore.NewWeighted(1), next: &wakeup{done: make(chan struct{})}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopWatch = context.AfterFunc(ctx, p.Retire)
	return p
}

// Retire closes each connection as soon as no command needs it.
func (p *Pool) Retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopWatch()
	p.retired = true
	p.wake(nil)
}

// acquire returns a connection for the caller's exclusive use. If none is idle, it waits for
// one to be released or dialled.
func (p *Pool) acquire(ctx context.Context) (*pooledConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting++
	defer func() {
		p.waiting--
		p.closeIdleLocked(p.shouldClose)
	}()
	for ctx.Err() == nil {
		if p.closeIdleLocked(p.shouldClose); len(p.idle) > 0 {
			c := p.idle[len(p.idle)-1]
			p.idle = p.idle[:len(p.idle)-1]
			p.busy++
			return c, nil
		}
		if p.needsDial() {
			p.dialing++
			go p.dial()
		}
		wakeup := p.next
		p.mu.Unlock()
		select {
		case <-wakeup.done:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if wakeup.err != nil && ctx.Err() == nil {
			return nil, wakeup.err
		}
	}
	return nil, context.Cause(ctx)
}

// needsDial reports whether to start a dial. Only one runs until a login has succeeded.
func (p *Pool) needsDial() bool {
	if p.busy == 0 {
		return p.dialing == 0
	}
	return !p.backingOff && p.dialing < min(p.waiting, maxHandshakes, maxConnections-p.busy)
}

// dial adds a connection. It uses the pool's context, because several commands may wait for it.
func (p *Pool) dial() {
	opened, _, err := p.account.login(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialing--
	switch {
	case err == nil:
		c := &pooledConn{conn: opened}
		c.expiry = time.AfterFunc(idleTimeout, func() { p.closeIdle(func(idle *pooledConn) bool { return idle == c }) })
		p.idle = append(p.idle, c)
		p.wake(nil)
	case p.busy+len(p.idle) == 0:
		p.wake(err)
	case !p.backingOff:
		p.backOff(err)
	}
}

// backOff pauses dialling when the server refuses more logins. The waiting commands queue for
// the existing connections, and fail with err if none is released in time.
func (p *Pool) backOff(err error) {
	p.backingOff = true
	releases := p.releases
	time.AfterFunc(dialBackoff, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.backingOff = false
		if p.releases != releases {
			err = nil
		}
		p.wake(err)
	})
}

// release returns a connection to the pool, or closes it if it is unhealthy.
func (p *Pool) release(c *pooledConn, healthy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	p.releases++
	c.released = time.Now()
	c.expiry.Reset(idleTimeout)
	p.idle = append(p.idle, c)
	p.closeIdleLocked(func(idle *pooledConn) bool { return idle == c && !healthy })
	p.wake(nil)
}

// closeIdle closes the idle connections that match.
func (p *Pool) closeIdle(match func(*pooledConn) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdleLocked(match)
}

func (p *Pool) closeIdleLocked(match func(*pooledConn) bool) {
	p.idle = slices.DeleteFunc(p.idle, func(c *pooledConn) bool {
		if !match(c) {
			return false
		}
		c.expiry.Stop()
		c.close()
		return true
	})
}

func (p *Pool) shouldClose(c *pooledConn) bool {
	return isClosed(c.closed) || p.retired && p.waiting == 0
}

// wake makes the waiting commands check the pool again. If err is set, they fail with it.
func (p *Pool) wake(err error) {
	p.closeIdleLocked(p.shouldClose)
	p.next.err = err
	close(p.next.done)
	p.next = &wakeup{done: make(chan struct{})}
}
