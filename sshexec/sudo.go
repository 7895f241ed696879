package sshexec

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"cofre/internal/cmdline"
	"cofre/internal/secret"
)

const (
	// sudoPreamble has sudo take the password before the command starts, so that
	// stdin need never be shared with it, even for a user who may run only some
	// programs. The trap keeps the shell from becoming sudo, whose ticket goes by
	// its parent. A sudo that keeps no ticket asks again; that is waited for only
	// where -l shows that no rule spares the password, so that it is sure to come.
	sudoPreamble = `trap : EXIT; command -v sudo >/dev/null || { printf '[TAG:missing]' >&2; exit 127; }
sudo -S -p '[TAG:%%]' -v || exit
if ! AGAIN || sudo -n -v 2>/dev/null || sudo -n -l >/dev/null 2>&1; then printf '[TAG:ready]' >&2; set -- -n
else printf '[TAG:again]' >&2; set -- -S -p '[TAG:%%]'; fi
sudo "$@" `
	// sudoOverhead is at least what the script adds to a line.
	sudoOverhead = 640 + len(cmdline.StopCsh)
	maxSudoText  = 16 << 10
)

// ErrSudoRejected means that sudo refused the password, now or earlier.
// Accounts get locked, so a Pool does not send it a second time.
var ErrSudoRejected = errors.New("sudo rejected the password")

// A Sudo is how to get past sudo.
type Sudo struct {
	// Password, if empty, is the account's own, provided that it logs in by password.
	Password secret.Value
}

// A sudoDialog reads a command's stderr for the marks of sudoPreamble, and
// answers the prompt. Once the command is under way, it only passes text on.
type sudoDialog struct {
	tag      string
	password secret.Value
	channel  *channel
	stderr   io.Writer
	// ready closes when the command has stdin to itself.
	ready chan struct{}

	mu                         sync.Mutex
	text                       []byte // not yet understood
	answered, rejected, absent bool
	again                      bool // a second prompt is due
}

// newSudoDialog returns the dialog for a line, and the script to send in its place.
func newSudoDialog(line string, password secret.Value, ch *channel, stderr io.Writer) (*sudoDialog, string) {
	d := &sudoDialog{tag: "cofre-" + rand.Text(), password: password, channel: ch, stderr: stderr, ready: make(chan struct{})}
	rest := cmdline.WithoutSudo(line)
	// Anything that ran beside sudo, or with no password (-u), could print the prompt and be given it.
	again := strconv.FormatBool(cmdline.IsOneProgram(rest, `"$HOME"`))
	return d, strings.NewReplacer("AGAIN", again, "TAG", d.tag).Replace(sudoPreamble) + rest
}

func (d *sudoDialog) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if isClosed(d.ready) {
		return d.stderr.Write(p)
	}
	d.text = append(d.text, p...)
	for !isClosed(d.ready) {
		_, after, marked := bytes.Cut(d.text, []byte("["+d.tag+":"))
		mark, after, whole := bytes.Cut(after, []byte("]"))
		if !marked || !whole {
			break
		}
		d.text = after
		d.handleMarker(string(mark))
	}
	if !isClosed(d.ready) && len(d.text) > maxSudoText {
		return 0, errors.New("sudo does not stop talking")
	}
	return len(p), d.flush()
}

func (d *sudoDialog) handleMarker(mark string) {
	switch {
	case mark == "missing":
		d.absent = true
	case mark == "ready":
		close(d.ready)
	case mark == "again":
		d.again = true
	case mark != "%":
	case d.answered && !d.again:
		d.rejected = true
		_ = d.channel.CloseWrite()
	default:
		d.answered = true
		_, _ = io.WriteString(d.channel, d.password.Reveal()+"\n")
		if d.again {
			close(d.ready)
		}
	}
}

func (d *sudoDialog) flush() (err error) {
	if isClosed(d.ready) && len(d.text) > 0 {
		_, err = d.stderr.Write(d.text)
		d.text = nil
	}
	return err
}

// verdict tells, once the script has ended, why the command did not start.
func (d *sudoDialog) verdict() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case isClosed(d.ready):
		return nil
	case d.absent:
		return errors.New("the server has no sudo")
	case d.rejected:
		return ErrSudoRejected
	}
	// Masking is the caller's, but this much is not left to it.
	said := strings.ReplaceAll(strings.Join(strings.Fields(string(d.text)), " "), d.password.Reveal(), "…")
	return fmt.Errorf("sudo refused: %.300s", said)
}

// sudoPassword is good once there has been a login, after which the
// credential has a password only if that is what got in.
func (a *account) sudoPassword(sudo *Sudo) secret.Value {
	a.mu.Lock()
	defer a.mu.Unlock()
	if sudo.Password.Empty() {
		return a.credential.Password
	}
	return sudo.Password
}

func (a *account) rejectSudo(password secret.Value) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.badSudo = password
}

func (a *account) sudoRejection(sudo *Sudo) error {
	if sudo == nil {
		return nil
	}
	password := a.sudoPassword(sudo)
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case strings.ContainsAny(password.Reveal(), "\r\n"): // the rest would be the command's input
		return errors.New("the password for sudo has a line break in it")
	case !password.Empty() && password.Reveal() == a.badSudo.Reveal():
		return fmt.Errorf("%w earlier, so it was not sent again", ErrSudoRejected)
	}
	return nil
}
