package testrig

import "sync"

// RoundTrips calls work, and returns the longest chain of request and reply that reached a client meanwhile.
// A stall of about a round trip can raise the count, and nothing lowers it. So take the least of a few.
func (r *Relay) RoundTrips(work func()) int {
	c := &r.clock
	c.mu.Lock()
	start := c.atClient + 1 // past all that is still in flight
	c.atClient = start
	c.mu.Unlock()
	work()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.atClient - start
}

// A roundClock is a logical clock. A client's data belongs to the round after the last that has
// reached a client, and a server's data to the last round that has reached the server.
type roundClock struct {
	mu                 sync.Mutex
	atClient, atServer int
}

func (c *roundClock) stamp(fromClient bool) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fromClient {
		return c.atClient + 1
	}
	return c.atServer
}

func (c *roundClock) arrive(atClient bool, round int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if atClient {
		c.atClient = max(c.atClient, round)
	} else {
		c.atServer = max(c.atServer, round)
	}
}
