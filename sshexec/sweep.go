package sshexec

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"cofre/internal/linelimit"
	"cofre/internal/secret"
)

// The script's exit statuses.
const statusClean, statusSomeLeft = 40, 41

var errNoSweep = errors.New("the script that ends the command's processes could not run")

//go:embed sweep.sh
var sweepScript string

// startSweep runs sweepScript beside the command, to end what signals do not reach. Its result
// is true if no process is left. It returns nil if the account may have a forced command, which
// any further request would start again.
func (e *execution) startSweep(ctx context.Context) *future[bool] {
	features := e.conn.features
	guard := func(command string) string { return command }
	switch {
	case !features.sweeps:
		return nil
	case e.pool.knowsShell(e.conn):
	// A signal cannot prove the shell if sshd sends none, or has no process that it may signal.
	// If the account had a shell on another connection, a padded sweep is worth sending ahead of the signal.
	case features.padsRequests && (e.pool.hadShell.Load() || !features.signalProvesShell || e.elevates || e.channel.exit.Load() != nil):
		guard = padToBlockForcedCommand
	default:
		return nil
	}
	return async(func() (bool, error) {
		if !e.elevates || e.launch.waiting() || e.conn.client.User() == "root" {
			return e.sweep(ctx, guard, false)
		}
		clean, err := e.sweep(ctx, guard, true)
		if err != nil && !errors.Is(err, ErrNoShell) { // End the user's own processes at least. Root's may be left unseen.
			_, _ = e.sweep(ctx, guard, false)
		}
		return clean, err
	})
}

// padToBlockForcedCommand fills a request up to the longest argument that Linux takes. For a forced command,
// sshd puts the request in SSH_ORIGINAL_COMMAND=…, which is then too long, so nothing starts.
func padToBlockForcedCommand(command string) string {
	return command + strings.Repeat(" ", linelimit.MaxBytes-len(command))
}

func (e *execution) sweep(ctx context.Context, guard func(string) string, asRoot bool) (clean bool, err error) {
	ch, err := e.conn.sweepChannel(ctx)
	if err != nil {
		return false, err
	}
	defer e.conn.sweeps.Add(-1)
	defer func() { go ch.close() }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var password secret.Value
	if asRoot {
		password = e.launch.password
	}
	l := newLaunch(Command{Script: &Script{Text: "exec sh", Unbuffered: true}, Root: asRoot}, password)
	l.wireStreams(ctx, cancel)
	output := async(func() (int64, error) { return io.Copy(l.stdout, ch) })
	go func() { _, _ = io.Copy(l.stderr, ch.Stderr()) }()
	if accepted, _ := ch.exec(guard(l.command.Line)).await(ctx); !accepted {
		return false, errNoSweep
	}
	alone := e.pool.isolate(e.lease)
	go func() {
		// The script goes only to something that has shown itself to be a shell.
		select {
		case <-l.stdout.Begun():
		case <-ctx.Done():
			return
		}
		e.pool.noteShell(e.conn, true)
		if l.dialog != nil {
			_, _ = io.Copy(ch, l.dialog)
		}
		if !l.waiting() {
			_, _ = fmt.Fprintf(ch, "marker=%s alone=%t\n%s", e.channel.marker, alone, sweepScript)
		}
		_ = ch.CloseWrite()
	}()
	if _, err := output.await(ctx); err != nil || !ch.waitEnded(ctx) {
		return false, errNoSweep
	}
	if !l.begun() { // The account may have been given a forced command since it last ran a script.
		e.pool.noteShell(e.conn, false)
		return false, ErrNoShell
	}
	if status := ch.exit.Load().Status; status == statusClean || status == statusSomeLeft {
		return status == statusClean, nil
	}
	return false, errNoSweep
}

// sweepChannel returns a channel, and counts it in c.sweeps. Only one session is kept free for
// sweeps, so a refusal is final only while no other sweep runs.
func (c *conn) sweepChannel(ctx context.Context) (*channel, error) {
	c.sweepMu.Lock()
	defer c.sweepMu.Unlock()
	for {
		busy := c.sweeps.Load() > 0
		ch, err := c.channelWithRetry(ctx)
		if err == nil {
			c.sweeps.Add(1)
		}
		if !busy || !errors.Is(err, errNoSession) {
			return ch, err
		}
	}
}
