package sshexec

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"time"

	"cofre/internal/cmdline"
	"cofre/internal/secret"
)

// A sweep ends what signals do not reach, by running sweepScript beside the
// command. On an account with a forced command, that would run the forced
// command a second time, and SSH has no way to ask. A sweepGuard is how that
// is avoided.
type sweepGuard int

const (
	sweepNever sweepGuard = iota
	// sweepIfSignalled relies on sshd, which refuses to signal a forced command.
	sweepIfSignalled
	// sweepPadded pads the request to the longest argument that Linux takes.
	// For a forced command, sshd puts it in SSH_ORIGINAL_COMMAND=… instead,
	// which is then too long, so nothing starts.
	sweepPadded
	// sweepIfTerminal leaves alone an account that may not have a terminal,
	// as keys with a forced command commonly may not.
	sweepIfTerminal
)

type sweepResult int

const (
	notSwept sweepResult = iota
	sweptClean
	sweptSomeLeft
)

const (
	sweepGreeting = "cofre-sweep"
	// sweepCommand means the same to sh, csh and fish.
	sweepCommand = "echo; echo " + sweepGreeting + "; exec sh"
	// rootSweepCommand hands the script the shellFacts that sudo would hide from it.
	rootSweepCommand = "sudo sh -c 'echo; echo " + sweepGreeting + `; exec sh -s "$@"' sh ` + shellFacts
	shellFacts       = `$$ $PPID "$SSH_CONNECTION"`
	// The script's exit statuses.
	statusClean, statusSomeLeft = 40, 41
	// clockSlack is how far off the script may be about when the command started.
	clockSlack = 200 * time.Millisecond
)

//go:embed sweep.sh
var sweepScript string

// apart is false if the command started so soon after another that, once its
// shell is gone, their processes cannot be told apart.
func (e *execution) apart() bool { return e.sent.Sub(e.conn.released) > 2*clockSlack }

// sweepAsRoot is for a command whose processes the user may not signal.
func (e *execution) sweepAsRoot(ctx context.Context) sweepResult {
	switch guard := e.conn.features.sweep; {
	case !e.elevates, guard == sweepNever, e.conn.client.User() == "root":
	case e.sudo != nil && isClosed(e.sudo.ready): // so there is a real shell
		return e.sweep(ctx, rootSweepCommand, e.sudo.password)
	case e.sudo != nil, !e.conn.allowsTerminal(ctx):
	case guard == sweepIfTerminal:
		return e.sweep(ctx, rootSweepCommand+"; exit $?", secret.Value{})
	default:
		return e.sweep(ctx, padded(rootSweepCommand+"; exit $?"), secret.Value{})
	}
	return notSwept
}

// sweepFirst sweeps before a signal takes the shell away, if it has to and both guards allow.
func (e *execution) sweepFirst(ctx context.Context) sweepResult {
	if swept := e.sweepAsRoot(ctx); swept != notSwept {
		return swept
	}
	if e.conn.features.sweep != sweepIfSignalled || e.apart() || !e.conn.allowsTerminal(ctx) {
		return notSwept
	}
	return e.sweep(ctx, padded(sweepCommand), secret.Value{})
}

func (e *execution) sweepAfter(ctx context.Context, signalled bool) sweepResult {
	switch guard := e.conn.features.sweep; {
	case guard == sweepNever:
	case signalled, guard == sweepIfTerminal && e.conn.allowsTerminal(ctx):
		return e.sweep(ctx, sweepCommand, secret.Value{})
	// With its shell gone there is nothing to signal, so a refusal tells nothing.
	case guard == sweepPadded, guard == sweepIfSignalled && e.channel.exit.Load() != nil:
		return e.sweep(ctx, padded(sweepCommand), secret.Value{})
	}
	return notSwept
}

func padded(command string) string {
	return command + strings.Repeat(" ", cmdline.MaxBytes-len(command))
}

func (e *execution) sweep(ctx context.Context, command string, sudoPassword secret.Value) sweepResult {
	ch, err := e.conn.takeChannel(ctx)
	if err != nil {
		return notSwept
	}
	defer func() { go ch.close() }()
	stderr := io.Discard
	if !sudoPassword.Empty() {
		stderr, command = newSudoDialog(command, sudoPassword, ch, stderr)
	}
	go func() { _, _ = io.Copy(stderr, ch.Stderr()) }()
	if accepted, _ := ch.exec(command).await(ctx); !accepted {
		return notSwept
	}
	apart := e.apart()
	go func() {
		// The script goes only to something that has shown itself to be a shell.
		if awaitLine(ch, sweepGreeting) {
			_, _ = fmt.Fprintf(ch, "age=%d apart=%t\n%s", (time.Since(e.sent)+clockSlack)/(10*time.Millisecond), apart, sweepScript)
			_ = ch.CloseWrite()
		}
		_, _ = io.Copy(io.Discard, ch)
	}()
	switch {
	case !ch.waitEnded(ctx), ch.exit.Load().Status == statusSomeLeft:
		return sweptSomeLeft
	case ch.exit.Load().Status == statusClean:
		return sweptClean
	}
	return notSwept
}

func (c *conn) allowsTerminal(ctx context.Context) bool {
	ch, err := c.takeChannel(ctx)
	if err != nil {
		return false
	}
	defer func() { go ch.close() }()
	c.preopenChannel()
	allowed, _ := ch.requestPTY("dumb", Size{}).await(ctx)
	return allowed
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
