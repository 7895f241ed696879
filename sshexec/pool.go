package sshexec

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Pool holds the connections to one Target. It opens them as commands need
// them, and closes them when they idle, fall silent or lose their context.
//
// A connection carries one command at a time. That is what tells a command's
// processes from another's when it has to be ended, since the line itself goes
// to the server unmarked.
type Pool struct {
	ctx     context.Context
	account *account
	hopTurn chan struct{} // held while a tunnel finds its connection
	forget  func() bool   // undoes the watch on ctx

	mu                     sync.Mutex
	idle                   []*slot // the one used last comes last
	busy, waiting, dialing int
	releases               int  // ever; it shows progress
	resting                bool // from a failed dial
	retired                bool
	next                   *round
	hop                    *hop // nil while there is no tunnel
}

// A slot is a connection's place in the pool.
type slot struct {
	*conn
	expiry   *time.Timer
	released time.Time // when its last command ended
}

// A round is a stretch of waiting, which ends when there is a reason to look again.
type round struct {
	over chan struct{}
	err  error // of a dial that everyone was waiting for
}

// NewPool returns an empty pool. When ctx ends, so does all that the pool
// opened; the context of each command must end with it.
func (d *Dialer) NewPool(ctx context.Context, target Target) *Pool {
	p := &Pool{ctx: ctx, account: newAccount(d, target), hopTurn: make(chan struct{}, 1), next: &round{over: make(chan struct{})}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget = context.AfterFunc(ctx, p.Retire)
	return p
}

// Retire closes each connection as soon as no command needs it.
func (p *Pool) Retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget()
	p.retired = true
	p.wake(nil)
}

// acquire returns a connection for the caller alone: an idle one, or else the
// first to be freed or dialled.
func (p *Pool) acquire(ctx context.Context) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting++
	defer func() {
		p.waiting--
		p.discard(p.unwanted)
	}()
	for ctx.Err() == nil {
		if p.discard(p.unwanted); len(p.idle) > 0 {
			s := p.idle[len(p.idle)-1]
			p.idle = p.idle[:len(p.idle)-1]
			p.busy++
			return s, nil
		}
		if p.needsDial() {
			p.dialing++
			go p.dial()
		}
		round := p.next
		p.mu.Unlock()
		select {
		case <-round.over:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if round.err != nil && ctx.Err() == nil {
			return nil, round.err
		}
	}
	return nil, context.Cause(ctx)
}

// needsDial allows one dial until a login has worked, and then as many as the waiting commands need.
func (p *Pool) needsDial() bool {
	if p.busy == 0 {
		return p.dialing == 0
	}
	return !p.resting && p.dialing < min(p.waiting, maxHandshakes, maxConnections-p.busy)
}

// dial runs under the pool's context: others may be waiting for the same login.
func (p *Pool) dial() {
	c, _, err := p.account.login(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialing--
	switch {
	case err == nil:
		s := &slot{conn: c}
		s.expiry = time.AfterFunc(idleClose, func() { p.drop(func(idle *slot) bool { return idle == s }) })
		p.idle = append(p.idle, s)
		p.wake(nil)
	case p.busy+len(p.idle) == 0:
		p.wake(err)
	case !p.resting:
		p.rest(err)
	}
}

// rest heeds a server that takes no more logins for now. The waiting commands
// queue for the connections that there are, and fail if none comes free.
func (p *Pool) rest(err error) {
	p.resting = true
	releases := p.releases
	time.AfterFunc(dialRest, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.resting = false
		if p.releases != releases {
			err = nil
		}
		p.wake(err)
	})
}

// release gives back a connection, which is kept only if it is healthy.
func (p *Pool) release(s *slot, healthy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	p.releases++
	s.released = time.Now()
	s.expiry.Reset(idleClose)
	p.idle = append(p.idle, s)
	p.discard(func(idle *slot) bool { return idle == s && !healthy })
	p.wake(nil)
}

// drop closes some of the idle connections.
func (p *Pool) drop(which func(*slot) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discard(which)
}

func (p *Pool) discard(which func(*slot) bool) {
	p.idle = slices.DeleteFunc(p.idle, func(s *slot) bool {
		if !which(s) {
			return false
		}
		s.expiry.Stop()
		s.close()
		return true
	})
}

func (p *Pool) unwanted(s *slot) bool { return isClosed(s.closed) || p.retired && p.waiting == 0 }

// wake has the waiting commands look again or, with an error, fail.
func (p *Pool) wake(err error) {
	p.discard(p.unwanted)
	p.next.err = err
	close(p.next.over)
	p.next = &round{over: make(chan struct{})}
}
