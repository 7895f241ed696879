package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"cofre/internal/lazyregexp"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

// ErrNoAlgorithm means that the server offers only algorithms that need Target.Legacy.
var ErrNoAlgorithm = errors.New("the server offers no algorithm that is allowed")

// ErrDNS means that the host has no address.
var ErrDNS = errors.New("the host name does not resolve")

var errConnectTimeout = fmt.Errorf("the server did not finish connecting within %v", connectTimeout)

// A Dialer holds what all connections share.
type Dialer struct {
	KnownHosts KnownHosts
	// AgentSockets returns the places where ssh-agent may listen, likeliest first.
	AgentSockets func(context.Context) []string

	Cache Cache

	budget loginBudget
	// sentCodes has the last code that was sent from each source, as a secret.Value.
	sentCodes sync.Map

	mu         sync.Mutex
	semaphores map[string]*semaphore.Weighted
}

// Try logs in and disconnects.
func (d *Dialer) Try(ctx context.Context, target Target) (Login, error) {
	c, err := newAccount(d, target).login(ctx)
	if err != nil {
		return Login{}, err
	}
	c.close()
	return c.login, nil
}

// A ShownKey is the host key that a server presents now.
type ShownKey struct {
	Fingerprint string
	// Changed is set if the pins, or else known_hosts, expect another key.
	Changed bool
}

// HostKey asks a server for its key, and fails if that is revoked. It sends no credential, and records nothing.
func (d *Dialer) HostKey(ctx context.Context, target Target) (ShownKey, error) {
	host, err := newHostCheck(d, target)
	if err != nil {
		return ShownKey{}, err
	}
	jump, err := target.Via.acquireJump(ctx)
	if err != nil {
		return ShownKey{}, err
	}
	defer jump.release()
	_, err = d.connect(ctx, target, jump, 0, &ssh.ClientConfig{
		HostKeyAlgorithms: host.algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			host.key = key
			return cmp.Or[error](host.record.checkRevoked(key), &HostKeyError{Got: fingerprint(key)})
		},
	})
	shown, ok := errors.AsType[*HostKeyError](err)
	if !ok || AtJump(err) {
		return ShownKey{}, connectError(err)
	}
	if len(host.pins) > 0 {
		return ShownKey{Fingerprint: shown.Got, Changed: !slices.Contains(host.pins, shown.Got)}, nil
	}
	_, err = host.record.check(host.key)
	return ShownKey{Fingerprint: shown.Got, Changed: err != nil}, nil
}

// connect makes one connection. It adds a deadline, which the ssh package lacks.
func (d *Dialer) connect(ctx context.Context, target Target, jump *jumpConn, depth int, config *ssh.ClientConfig) (*conn, error) {
	slots := d.semaphore(target.route(), maxHandshakes)
	if depth > 0 { // the handshakes that wait for this one may hold all of those slots
		slots = d.semaphore(fmt.Sprint(depth, " deep at ", target.route()), 1)
	}
	if slots.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer slots.Release(1)
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errConnectTimeout)
	defer cancel()

	counted := make(chan struct{})
	go func() { // it writes a file, which need not delay the handshake
		defer close(counted)
		d.countConnection(ctx, target.route())
	}()
	defer func() { <-counted }()
	link, err := dialLink(ctx, jump, target.HostPort)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	stopClosing := context.AfterFunc(ctx, func() { _ = link.Close() })
	config.User, config.Config = target.User, transportConfig(target.Legacy)
	if next := config.AuthCallback; next != nil {
		// The ssh package mistakes a broken link for a refusal, and asks for the next method.
		config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			if link.readFailed.Load() {
				return nil, errClosed
			}
			return next(state)
		}
	}
	client, channels, requests, err := ssh.NewClientConn(link, target.HostPort, config)
	if !stopClosing() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return newConn(ssh.NewClient(client, channels, requests), link), nil
}

// semaphore returns the semaphore with that name, which it makes on first use.
func (d *Dialer) semaphore(name string, size int64) *semaphore.Weighted {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.semaphores == nil {
		d.semaphores = make(map[string]*semaphore.Weighted)
	}
	if d.semaphores[name] == nil {
		d.semaphores[name] = semaphore.NewWeighted(size)
	}
	return d.semaphores[name]
}

// connectError rewords a connection error. It leaves out addresses.
func connectError(err error) error {
	if jump, ok := errors.AsType[*JumpError](err); ok {
		return jump
	}
	if changed, ok := errors.AsType[*HostKeyError](err); ok {
		return changed
	}
	if revoked, ok := errors.AsType[*RevokedError](err); ok {
		return revoked
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return algorithmError(mismatch)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return fmt.Errorf("%w (cofre reads no aliases from ~/.ssh/config)", ErrDNS)
		}
		return fmt.Errorf("%w: DNS does not answer", ErrDNS)
	}
	if _, ok := errors.AsType[*os.PathError](err); ok || errors.Is(err, errConnectTimeout) {
		return err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot connect: %w", errno)
	}
	if strings.Contains(err.Error(), "version string") {
		return errors.New("what answers on that port is not an SSH server")
	}
	return errors.New("the server closed the connection before the login was done, as it does for an account that has expired or an address that it bans")
}

// AtJump reports whether a login failed before it reached its own server.
func AtJump(err error) bool {
	_, ok := errors.AsType[*JumpError](err)
	return ok
}

// route identifies a server. The same address may be a different server behind each jump host.
func (t Target) route() string {
	if t.Via == nil {
		return t.HostPort
	}
	return t.Via.account.target.route() + " " + t.HostPort
}

// account identifies a user on a server.
func (t Target) account() string { return t.User + " at " + t.route() }

// The ssh package does not export the type of its error for a disconnect message.
var disconnectError = lazyregexp.New(`ssh: disconnect, reason \d+: (.*)`)

// disconnectMessage returns the text with which the server ended the connection, if it sent any.
func disconnectMessage(err error) (text string, ok bool) {
	match := disconnectError().FindStringSubmatch(err.Error())
	if match == nil {
		return "", false
	}
	if text, err := strconv.Unquote(match[1]); err == nil {
		return text, true
	}
	return match[1], true
}

var addressInText = lazyregexp.New(`\S+@\S+\.\S+|\d+(\.\d+){3}|[[:xdigit:]]*(:[[:xdigit:]]*){2,}`)

// quoteServer makes a server's text fit for an error: short, escaped, and without addresses.
// It is only for text that came before any secret was sent.
func quoteServer(text string) string {
	return fmt.Sprintf("%.200q", addressInText().ReplaceAllString(strings.TrimSpace(text), "…"))
}
