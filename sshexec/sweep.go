package sshexec

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/secret"
)

const (
	sweepGreeting = "cofre-sweep"
	// sweepShell greets, and then reads sweepScript from stdin.
	sweepShell     = "echo; echo " + sweepGreeting + "; exec sh"
	rootSweepShell = "sudo sh -c '" + sweepShell + "'"
	// The script's exit statuses.
	statusClean, statusSomeLeft = 40, 41
)

var errNoSweep = errors.New("the sweep could not run")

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
	case e.pool.hasShell.Load():
	// A signal cannot prove the shell if sshd sends none, or has no process that it may signal.
	case features.padsSweep && (!features.signalProvesShell || e.elevates || e.channel.exit.Load() != nil):
		guard = padded
	default:
		return nil
	}
	return async(func() (bool, error) {
		asUser := guard(cmdline.Sh(sweepShell))
		sudoRan := e.sudo == nil || isClosed(e.sudo.ready)
		if !e.elevates || !sudoRan || e.conn.client.User() == "root" {
			return e.sweep(ctx, asUser, secret.Value{})
		}
		command, password := guard(cmdline.Sh(rootSweepShell)), secret.Value{}
		if e.sudo != nil {
			command, password = rootSweepShell, e.sudo.password
		}
		clean, err := e.sweep(ctx, command, password)
		if err != nil { // End the user's own processes at least. Root's may be left unseen.
			_, _ = e.sweep(ctx, asUser, secret.Value{})
		}
		return clean, err
	})
}

// padded fills a request up to the longest argument that Linux takes. For a forced command,
// sshd puts the request in SSH_ORIGINAL_COMMAND=…, which is then too long, so nothing starts.
func padded(command string) string {
	return command + strings.Repeat(" ", cmdline.MaxBytes-len(command))
}

func (e *execution) sweep(ctx context.Context, command string, sudoPassword secret.Value) (clean bool, err error) {
	ch, err := e.conn.sweepChannel(ctx)
	if err != nil {
		return false, err
	}
	defer e.conn.sweeps.Add(-1)
	defer func() { go ch.close() }()
	stderr := io.Discard
	if !sudoPassword.Empty() {
		stderr, command = newSudoDialog(command, sudoPassword, ch, stderr)
	}
	go func() { _, _ = io.Copy(stderr, ch.Stderr()) }()
	if accepted, _ := ch.exec(command).await(ctx); !accepted {
		return false, errNoSweep
	}
	alone := e.pool.isolate(e.lease)
	go func() {
		// The script goes only to something that has shown itself to be a shell.
		if awaitLine(ch, sweepGreeting) {
			e.pool.hasShell.Store(true)
			_, _ = fmt.Fprintf(ch, "marker=%s alone=%t\n%s", e.channel.marker, alone, sweepScript)
			_ = ch.CloseWrite()
		}
		_, _ = io.Copy(io.Discard, ch)
	}()
	if ch.waitEnded(ctx) {
		if status := ch.exit.Load().Status; status == statusClean || status == statusSomeLeft {
			return status == statusClean, nil
		}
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

// awaitLine reads past whatever the account's rc files print.
func awaitLine(from io.Reader, want string) bool {
	lines := bufio.NewScanner(from)
	for lines.Scan() {
		if lines.Text() == want {
			return true
		}
	}
	return false
}
