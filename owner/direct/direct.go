// Package direct reaches servers as the daemon would, for the owner's commands,
// which open the vault in their own process. The socket has none of this.
package direct

import (
	"cmp"
	"context"
	"os"

	"cofre/broker/audit"
	"cofre/broker/dial"
	"cofre/internal/paths"
	"cofre/internal/sessionbus"
	"cofre/sshexec"
	"cofre/vault"
)

// A Client leaves it to its caller to pin a new host's key. Only its Shell records one.
type Client struct {
	Logins *dial.Logins
	Paths  paths.Paths
	bus    *sessionbus.Bus
}

// New returns a Client that has dialled nothing yet.
func New(p paths.Paths, bus *sessionbus.Bus) Client {
	logins := dial.New(p, bus)
	logins.KnownHosts.ReadOnly = true
	return Client{logins, p, bus}
}

// Target returns the way to an entry's server. It shares no connection, not even a jump host's.
func (c Client) Target(entry *vault.Entry) sshexec.Target {
	return c.Logins.Target(entry, c.jumpOf(entry))
}

func (c Client) jumpOf(entry *vault.Entry) *sshexec.Pool {
	if entry.Jump == nil {
		return nil
	}
	return c.Logins.NewPool(entry.Access, c.Target(entry.Jump))
}

// Probe checks the connection to an API and its certificate, as httpexec.Target's Probe does. It sends no token.
func (c Client) Probe(ctx context.Context, entry *vault.Entry) (fingerprint string, err error) {
	return dial.APITarget(entry, c.jumpOf(entry)).Probe(ctx)
}

// Login logs in to an entry's server, and hangs up.
func (c Client) Login(ctx context.Context, entry *vault.Entry) (sshexec.Login, error) {
	return c.Logins.Try(ctx, c.Target(entry))
}

// Check is Login, and also fails if the account's password has expired.
func (c Client) Check(ctx context.Context, entry *vault.Entry) (sshexec.Login, error) {
	return c.Logins.Check(ctx, c.Target(entry))
}

// HostKey returns the fingerprint that an entry's server shows now.
func (c Client) HostKey(ctx context.Context, entry *vault.Entry) (sshexec.ShownKey, error) {
	return c.Logins.HostKey(ctx, c.Target(entry))
}

// Record puts what the owner does on a server between two records of the audit log.
func (c Client) Record(entry *vault.Entry, op, summary string, run func() (sshexec.Exit, error)) (exit sshexec.Exit, err error) {
	log := &audit.Log{Path: c.Paths.Audit()}
	logErr := log.RecordRun(audit.Record{
		Event: audit.Requested, ID: audit.NewID(), Caller: audit.Identify(os.Getpid()), Verdict: audit.Allow, By: "terminal",
		Op: op, Entry: entry.Name, Address: entry.Address.String(), Command: summary,
	}, func() (audit.Outcome, error) {
		exit, err = run()
		return audit.Outcome{Status: exit.Status}, err
	})
	return exit, cmp.Or(logErr, err)
}
