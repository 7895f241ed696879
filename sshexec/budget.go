package sshexec

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// A loginBudget counts the recent TCP connections to each server, across all entries.
// Firewalls ban an address that connects too often: `ufw limit` refuses the sixth in 30 s.
type loginBudget struct {
	mu     sync.Mutex
	recent []*connectAttempt
}

// A connectAttempt is a TCP connection that was made, or that is reserved and about to be made.
type connectAttempt struct {
	route string
	at    time.Time
	made  bool
}

// reservationKey is the context key for the connectAttempt that a login has reserved.
type reservationKey struct{}

// reserve returns a place for one login. If the budget is spent and the login can wait, it
// returns nil and the time until the next place is free.
func (b *loginBudget) reserve(route string, canWait bool) (*connectAttempt, time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expire()
	var ages []time.Duration
	for _, attempt := range b.recent {
		if strings.EqualFold(attempt.route, route) {
			ages = append(ages, time.Since(attempt.at))
		}
	}
	if canWait && len(ages) >= maxRecentLogins {
		slices.Sort(ages)
		return nil, max(loginWindow-ages[maxRecentLogins-1], openPause)
	}
	reservation := &connectAttempt{route: route, at: time.Now()}
	b.recent = append(b.recent, reservation)
	return reservation, 0
}

// record counts a TCP connection. The first connection of a login uses up its reservation.
func (b *loginBudget) record(ctx context.Context, route string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expire()
	attempt, _ := ctx.Value(reservationKey{}).(*connectAttempt)
	if attempt == nil || attempt.made {
		attempt = &connectAttempt{route: route}
		b.recent = append(b.recent, attempt)
	}
	attempt.at, attempt.made = time.Now(), true
}

// refund frees a reservation if its login ended without connecting.
func (b *loginBudget) refund(reservation *connectAttempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = slices.DeleteFunc(b.recent, func(a *connectAttempt) bool { return a == reservation && !a.made })
}

func (b *loginBudget) expire() {
	b.recent = slices.DeleteFunc(b.recent, func(a *connectAttempt) bool { return a.made && time.Since(a.at) >= loginWindow })
}
