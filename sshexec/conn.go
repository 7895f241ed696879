package sshexec

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

var (
	errSilent = errors.New("the server does not answer")
	errClosed = errors.New("the server closed the connection")
)

// A conn is one logged-in connection. The library waits without end on a dead
// link, so each of its calls that waits for the server runs under await.
type conn struct {
	client  *ssh.Client
	link    *link
	dialect dialect
	closed  chan struct{}
	// roundTrip is the shortest one seen, in nanoseconds; 0 before the first.
	roundTrip atomic.Int64

	// ahead is the channel for the next command. Only the connection's one user touches it.
	ahead *call[*channel]
}

// A call is a request to the server that is under way or answered.
type call[T any] struct {
	done   chan struct{}
	result T
	err    error
}

func begin[T any](request func() (T, error)) *call[T] {
	c := &call[T]{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.result, c.err = request()
	}()
	return c
}

func (c *call[T]) await(ctx context.Context) (T, error) {
	select {
	case <-c.done:
		return c.result, c.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

func newConn(client *ssh.Client, link *link) *conn {
	c := &conn{
		client:  client,
		link:    link,
		dialect: dialectOf(string(client.ServerVersion()), client.User()),
		closed:  make(chan struct{}),
	}
	go func() {
		_ = client.Wait()
		close(c.closed)
	}()
	go c.keepAlive()
	return c
}

func (c *conn) close() { _ = c.link.Close() }

func (c *conn) keepAlive() {
	ticker := time.NewTicker(keepaliveInterval)
	defer ticker.Stop()
	var ping *call[bool]
	// Counting ticks, not time, forgives the sleep of a laptop whose connection survived it.
	for silent := time.Duration(0); silent < deadAfter; silent += keepaliveInterval {
		select {
		case <-c.closed:
			return
		case <-ticker.C:
		}
		if c.link.silence() < keepaliveInterval {
			silent = 0
		}
		if ping == nil || isClosed(ping.done) {
			ping = c.ping()
		}
	}
	c.close()
}

func (c *conn) ping() *call[bool] {
	return begin(func() (bool, error) {
		start := time.Now()
		ok, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil)
		c.measure(start)
		return ok, err
	})
}

func (c *conn) measure(start time.Time) {
	if took, best := int64(time.Since(start)), c.roundTrip.Load(); best == 0 || took < best {
		c.roundTrip.Store(took)
	}
}

func (c *conn) open() *call[*channel] {
	return begin(func() (*channel, error) {
		defer c.measure(time.Now())
		return openChannel(c.client)
	})
}

// openAhead asks for the next command's channel, which saves it a round trip.
func (c *conn) openAhead() {
	if c.dialect.openAhead && (c.ahead == nil || isClosed(c.ahead.done) && c.ahead.err != nil) {
		c.ahead = c.open()
	}
}

// take returns an unused channel: the one opened ahead if it is good, else a new one.
func (c *conn) take(ctx context.Context) (*channel, error) {
	opening := c.ahead
	c.ahead = nil
	if opening == nil || isClosed(opening.done) && (opening.err != nil || isClosed(opening.result.closed)) {
		opening = c.open()
	}
	return opening.await(ctx)
}

// ready returns an unused channel on a link that is believed to be alive. Once
// a command is sent it cannot be tried again, so a doubtful link is asked first.
func (c *conn) ready(ctx context.Context) (*channel, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience(), errSilent)
	defer cancel()
	asked := time.Now()
	ch, err := c.take(ctx)
	if err != nil {
		return nil, err
	}
	roundTrip, silence := time.Duration(c.roundTrip.Load()), c.link.silence()
	justHeard := silence < time.Since(asked)
	if !justHeard && (roundTrip < nearby || silence > keepaliveInterval+roundTrip) {
		if _, err := c.ping().await(ctx); err != nil {
			return nil, err
		}
	}
	return ch, nil
}

// patience is longest on a new connection, where the server may still be setting up the session.
func (c *conn) patience() time.Duration {
	roundTrip := time.Duration(c.roundTrip.Load())
	if roundTrip == 0 {
		return deadAfter
	}
	return minPatience + 4*roundTrip
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
