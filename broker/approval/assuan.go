package approval

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// codeCanceled is libgpg-error's code for Cancel, Escape and a closed window alike.
const codeCanceled = 99

var (
	errClosed   = errors.New("the dialog was closed with no answer")
	errNoDialog = errors.New("this pinentry needs a terminal")
)

// A pinentry is a running one, spoken to in the Assuan protocol.
type pinentry struct {
	cmd      *exec.Cmd
	commands io.Writer
	replies  *bufio.Scanner
}

// startPinentry fails unless the program can show a dialog on the desktop.
func startPinentry(ctx context.Context, program string, env []string) (*pinentry, error) {
	cmd := exec.CommandContext(ctx, program)
	// With no terminal of its own, it can never draw on the daemon's.
	cmd.Env, cmd.Dir, cmd.SysProcAttr = env, "/", &syscall.SysProcAttr{Setsid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &pinentry{cmd, in, bufio.NewScanner(out)}
	if _, err = p.reply(); err == nil && p.needsTerminal() { // the first reply is a greeting
		err = errNoDialog
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// needsTerminal asks beforehand, since pinentry-tty reports its failure as Cancel.
// A graphical pinentry that cannot reach the desktop has a flavor like gnome3:curses.
func (p *pinentry) needsTerminal() bool {
	flavor, _ := p.send("GETINFO flavor")
	return strings.HasSuffix(flavor, "tty") || strings.HasSuffix(flavor, "curses")
}

func (p *pinentry) close() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// send returns the data of the last command's reply, still escaped.
func (p *pinentry) send(commands ...string) (data string, err error) {
	for _, command := range commands {
		if _, err = io.WriteString(p.commands, command+"\n"); err != nil {
			return "", err
		}
		if data, err = p.reply(); err != nil {
			return "", err
		}
	}
	return data, nil
}

func (p *pinentry) reply() (string, error) {
	var data strings.Builder
	for p.replies.Scan() {
		switch kind, rest, _ := strings.Cut(p.replies.Text(), " "); kind {
		case "D":
			data.WriteString(rest)
		case "OK":
			return data.String(), nil
		case "ERR":
			number, _, _ := strings.Cut(rest, " ")
			if code, _ := strconv.Atoi(number); code&0xffff == codeCanceled {
				return "", errClosed
			}
			return "", errors.New(rest)
		}
	}
	return "", io.ErrUnexpectedEOF
}
