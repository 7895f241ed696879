package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/secret"
)

// loginShell gives the line in $1 to the account's shell, which keeps this process and so sudo's ticket.
// The trap keeps that shell from becoming sudo. bash reads its rc file only as the first shell of a login.
const loginShell = `export_env
case ${SHELL##*/} in sh | *ash | zsh | *ksh) set -- "trap : EXIT; $1" ;; esac
SHLVL=0 exec "${SHELL:-sh}" -c "$1"`

// functions are those that a Script may call.
const functions = `unset cofre_env; export_env() { eval "$cofre_env"; }
keep_sudo_for() { [ -z "$cofre_dir" ] || echo "$1" >"$cofre_dir/owner"; }
`

var (
	// ErrNoShell means that the account did not start a script of cofre's.
	ErrNoShell = errors.New("the account did not start sh: it may be restricted, or tied to one command")
	// ErrShellUnknown means that a script was not sent, because it might have started a forced command.
	ErrShellUnknown = errors.New("cofre cannot tell whether the account is tied to one command")
	errScriptEnded  = errors.New("cofre's script on the server was ended early")
)

// A Script is a text of cofre's own for sh. The command's streams and status are the script's
// alone, whatever the login shell and its rc files print. Text may call two functions:
//
//   - export_env exports the command's Env. Call it last, so that the script's own variables
//     and the command's cannot change each other.
//   - keep_sudo_for PID keeps the password available to sudo for as long as that process lives.
type Script struct {
	Text string
	// PreSudoArguments are shell words, such as "$HOME", that are expanded before sudo hides them.
	// They are the script's first arguments, and Arguments follow.
	PreSudoArguments string
	Arguments        []string
	// Unbuffered is set if the script's output must arrive without delay. Its end is then not framed.
	Unbuffered bool
}

// A launch is how a Command is started. A line that needs nothing from cofre is sent as it is.
// All else goes through a script, which takes what it needs from stdin before the command starts.
type launch struct {
	// command is what to send, and the streams to relay.
	command Command
	frame   cmdline.Frame
	// hasScript is set if a script is sent.
	hasScript      bool
	stdout, stderr *cmdline.Unwrapper
	dialog         *dialog // nil if the script needs no secret
	password       secret.Value
	// needsSudo is set if the command starts with sudo, or runs as root.
	needsSudo bool
	// onReady, if set, is called when the dialog has ended and the command starts.
	onReady func()
}

// newLaunch prepares a command. The password is for sudo, and may be empty.
func newLaunch(c Command, password secret.Value) *launch {
	l := &launch{command: c, frame: cmdline.NewFrame(), password: password, needsSudo: c.Root || cmdline.StartsWithSudo(c.Line)}
	if c.Script == nil && len(c.Env) == 0 && password.Empty() {
		if !c.Root {
			return l
		}
		if line := cmdline.WithSudo(c.Line); cmdline.IsPlain(line) {
			l.command.Line = line
			return l
		}
	}

	text, arguments := l.payload(c)
	if !password.Empty() {
		if len(c.Env) == 0 {
			text = "mark ready\n" + text
		}
		text = "mark() { " + l.frame.Print("$1") + " >&2; }; cofre_prompt='" + l.frame.Mark("%%") + "'\n" + sudoScript + text
		arguments = append([]string{askpassScript, strconv.FormatBool(ticketSuffices(c))}, arguments...)
	}
	l.hasScript, l.frame.MarksEnd = true, c.Script != nil && !c.Script.Unbuffered
	l.command.Prelude, l.command.Line = "", cmdline.Sh(l.frame.Wrap(text), arguments...)
	return l
}

// payload returns the script that starts the command itself, and that script's arguments.
func (l *launch) payload(c Command) (text string, arguments []string) {
	var script Script
	switch {
	case c.Script != nil:
		script = *c.Script
	case !c.Root:
		script = Script{Text: loginShell, Arguments: []string{c.Prelude + c.Line}}
	case len(c.Env) > 0:
		script = Script{Text: `export_env; exec sh -c "$1"`, Arguments: []string{c.Line}}
	default: // sudo may allow only some programs, and not sh
		return "eval \"$1\"\nexit", []string{cmdline.WithSudo(c.Line)}
	}
	if len(c.Env) > 0 {
		text = l.frame.Print("env") + " >&2; LC_ALL=C read -r cofre_env || exit\n"
	}
	text = functions + text + script.Text
	if !c.Root {
		return "set -- " + script.PreSudoArguments + ` "$@"` + "\n" + text, script.Arguments
	}
	return `cofre_text=$1; shift; sudo sh -c "$cofre_text" cofre ` + script.PreSudoArguments + ` "$@"` + "\nexit", append([]string{text}, script.Arguments...)
}

// wireStreams puts the launch between the command's streams and the channel. It may cancel ctx.
func (l *launch) wireStreams(ctx context.Context, cancel context.CancelCauseFunc) {
	if !l.hasScript {
		return
	}
	c := &l.command
	if len(c.Env) > 0 || !l.password.Empty() {
		l.dialog = newDialog(ctx, l)
		c.Stdin, c.Stderr = l.dialog, l.dialog
	}
	l.stdout, l.stderr = l.frame.Unwrap(cmp.Or(c.Stdout, io.Discard)), l.frame.Unwrap(cmp.Or(c.Stderr, io.Discard))
	c.Stdout, c.Stderr = l.stdout, l.stderr
	if l.dialog != nil { // last, since it reads the fields above
		go l.dialog.enforceDeadline(cancel)
	}
}

// begun reports whether the account has proved that it runs scripts.
func (l *launch) begun() bool {
	return l.hasScript && (isClosed(l.stdout.Begun()) || isClosed(l.stderr.Begun()))
}

// waiting reports whether the script has yet to start the command, as far as is known here.
func (l *launch) waiting() bool { return l.dialog != nil && !isClosed(l.dialog.ready) }

// result turns the login shell's exit into the command's.
func (l *launch) result(exit Exit) (Exit, error) {
	switch {
	case !l.hasScript:
		return exit, nil
	case !l.begun():
		return Exit{}, &InterruptedError{Cause: l.noShell(), Exited: true} // a forced command may have run
	case l.waiting() && !isClosed(l.stderr.Begun()):
		return Exit{}, &InterruptedError{Cause: errors.New("the account's shell hides stderr, which cofre needs")}
	case l.waiting():
		return Exit{}, l.dialog.failure()
	case !l.frame.MarksEnd:
		return exit, nil
	}
	if status, ended := l.stdout.Status(); ended {
		return Exit{Status: status}, nil
	}
	return Exit{}, &InterruptedError{Cause: errScriptEnded}
}

func (l *launch) noShell() error {
	if said := strings.TrimSpace(l.stdout.Preamble() + "\n" + l.stderr.Preamble()); said != "" {
		return fmt.Errorf("%w. It said: %s", ErrNoShell, said)
	}
	return ErrNoShell
}

// checkSupported refuses a command that cannot be sent on a connection.
func (p *Pool) checkSupported(c *pooledConn, command Command) error {
	if err := cmp.Or(c.features.check(command), checkEnv(command.Env)); err != nil {
		return err
	}
	if command.AvoidForcedCommand && !p.canAvoidForcedCommand(c) {
		return ErrShellUnknown
	}
	if command.Script != nil && strings.ContainsRune(strings.Join(command.Script.Arguments, ""), 0) {
		return errNUL
	}
	return c.features.check(newLaunch(command, p.account.sudoPassword(command.Sudo)).command)
}
