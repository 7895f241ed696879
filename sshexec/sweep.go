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
func (r *run) apart() bool { return r.sent.Sub(r.slot.released) > 2*clockSlack }

// sweepAsRoot is for a command whose processes the user may not signal.
func (r *run) sweepAsRoot(ctx context.Context) sweepResult {
	switch guard := r.slot.dialect.sweep; {
	case !r.elevates, guard == sweepNever, r.slot.client.User() == "root":
	case r.sudo != nil && isClosed(r.sudo.ready): // so there is a real shell
		return r.sweep(ctx, rootSweepCommand, r.sudo.password)
	case r.sudo != nil, !r.slot.allowsTerminal(ctx):
	case guard == sweepIfTerminal:
		return r.sweep(ctx, rootSweepCommand+"; exit $?", secret.Value{})
	default:
		return r.sweep(ctx, padded(rootSweepCommand+"; exit $?"), secret.Value{})
	}
	return notSwept
}

// sweepFirst sweeps before a signal takes the shell away, if it has to and both guards allow.
func (r *run) sweepFirst(ctx context.Context) sweepResult {
	if swept := r.sweepAsRoot(ctx); swept != notSwept {
		return swept
	}
	if r.slot.dialect.sweep != sweepIfSignalled || r.apart() || !r.slot.allowsTerminal(ctx) {
		return notSwept
	}
	return r.sweep(ctx, padded(sweepCommand), secret.Value{})
}

func (r *run) sweepAfter(ctx context.Context, signalled bool) sweepResult {
	switch guard := r.slot.dialect.sweep; {
	case guard == sweepNever:
	case signalled, guard == sweepIfTerminal && r.slot.allowsTerminal(ctx):
		return r.sweep(ctx, sweepCommand, secret.Value{})
	// With its shell gone there is nothing to signal, so a refusal tells nothing.
	case guard == sweepPadded, guard == sweepIfSignalled && r.channel.exit.Load() != nil:
		return r.sweep(ctx, padded(sweepCommand), secret.Value{})
	}
	return notSwept
}

func padded(command string) string {
	return command + strings.Repeat(" ", cmdline.MaxBytes-len(command))
}

func (r *run) sweep(ctx context.Context, command string, sudoPassword secret.Value) sweepResult {
	ch, err := r.slot.take(ctx)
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
	apart := r.apart()
	go func() {
		// The script goes only to something that has shown itself to be a shell.
		if awaitLine(ch, sweepGreeting) {
			_, _ = fmt.Fprintf(ch, "age=%d apart=%t\n%s", (time.Since(r.sent)+clockSlack)/(10*time.Millisecond), apart, sweepScript)
			_ = ch.CloseWrite()
		}
		_, _ = io.Copy(io.Discard, ch)
	}()
	switch {
	case !ch.ended(ctx), ch.exit.Load().Status == statusSomeLeft:
		return sweptSomeLeft
	case ch.exit.Load().Status == statusClean:
		return sweptClean
	}
	return notSwept
}

func (c *conn) allowsTerminal(ctx context.Context) bool {
	ch, err := c.take(ctx)
	if err != nil {
		return false
	}
	defer func() { go ch.close() }()
	c.openAhead()
	allowed, _ := ch.askTerminal("dumb", Size{}).await(ctx)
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
