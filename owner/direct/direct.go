// Package direct reaches servers as the daemon would, for the owner's commands,
// which open the vault in their own process. The socket has none of this.
package direct

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"cofre/broker"
	"cofre/broker/audit"
	"cofre/broker/dial"
	"cofre/broker/wire"
	"cofre/internal/paths"
	"cofre/internal/sessionbus"
	"cofre/sshexec"
	"cofre/vault"
)

// A Client leaves it to its caller to pin a new host's key. Only its Shell records one.
type Client struct {
	logins *dial.Logins
	paths  paths.Paths
	bus    *sessionbus.Bus
}

// New returns a Client that has dialled nothing yet.
func New(p paths.Paths, bus *sessionbus.Bus) Client {
	logins := dial.New(p, bus)
	logins.KnownHosts.ReadOnly = true
	return Client{logins, p, bus}
}

// target shares no connection, not even a jump host's.
func (c Client) target(entry *vault.Entry) sshexec.Target {
	var via *sshexec.Pool
	if entry.Jump != nil {
		via = c.logins.NewPool(entry.Access, c.target(entry.Jump))
	}
	return c.logins.Target(entry, via)
}

// Login logs in to an entry's server, and hangs up.
func (c Client) Login(ctx context.Context, entry *vault.Entry) (sshexec.Login, error) {
	return c.logins.Try(ctx, c.target(entry))
}

// HostKey returns the fingerprint that an entry's server shows now.
func (c Client) HostKey(ctx context.Context, entry *vault.Entry) (sshexec.ShownKey, error) {
	return c.logins.HostKey(ctx, c.target(entry))
}

// record puts what the owner does on a server between two records of the audit log.
func (c Client) record(entry *vault.Entry, command string, act func() (sshexec.Exit, error)) (sshexec.Exit, error) {
	log, id, start := &audit.Log{Path: c.paths.Audit()}, rand.Text()[:12], time.Now()
	if err := log.Write(audit.Record{
		Event: audit.Requested, ID: id, Caller: audit.Identify(os.Getpid()), Verdict: audit.Allow, By: "terminal",
		Entry: entry.Name, Address: entry.Address.String(), Command: command,
	}); err != nil {
		return sshexec.Exit{}, fmt.Errorf("it did not start, because it could not be recorded: %w", err)
	}
	exit, err := act()
	end := audit.Record{Event: audit.Ended, ID: id, Entry: entry.Name, Outcome: &audit.Outcome{
		Status: exit.Status, Milliseconds: float64(time.Since(start).Milliseconds()),
	}}
	if err != nil {
		end.Status, end.Reason = int(broker.StatusOf(err, wire.StatusConnection)), err.Error()
	}
	_ = log.Write(end) // the outcome itself matters more
	return exit, err
}
