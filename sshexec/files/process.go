package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/printable"
	"cofre/sshexec"
)

const (
	// statusNotFound is a shell's, for a program that is not there.
	statusNotFound = 127
	// maxComplaint is how much of the end of stderr is kept.
	maxComplaint = 256
)

// A process is a running command with pipes to it. What it says starts with a
// NUL, as SFTP does, and so is told from whatever the account's rc files print.
type process struct {
	stdin  *io.PipeWriter
	stdout *io.PipeReader // it ends with err, if there is one
	cut    context.CancelCauseFunc
	done   chan struct{}
	err    error
}

// An exitError is a command's own failure.
type exitError struct {
	status    int
	complaint string // the last line of stderr
}

func (e *exitError) Error() string {
	if e.complaint == "" {
		return fmt.Sprintf("status %d", e.status)
	}
	return printable.Line(e.complaint)
}

// script returns the command that runs text in sh, whatever the login shell
// is. So that csh and fish pass it on too, it has no newline, ! or single quote.
func (s Server) script(text string) sshexec.Command {
	command := sshexec.Command{Line: "sh -c " + printable.ShellWord(text), Sudo: s.Sudo}
	if s.Sudo != nil {
		command.Line = cmdline.AsRoot(command.Line)
	}
	return command
}

// start runs a command, whose input begins with opening.
func (s Server) start(ctx context.Context, command sshexec.Command, opening string) *process {
	ctx, cut := context.WithCancelCause(ctx)
	input, stdin := io.Pipe()
	stdout, output := io.Pipe()
	p := &process{stdin: stdin, stdout: stdout, cut: cut, done: make(chan struct{})}
	closePipes := func(err error) {
		input.Close()
		output.CloseWithError(err)
	}
	var stderr tail
	command.Stdin = io.MultiReader(strings.NewReader(opening), input)
	command.Stdout, command.Stderr = &fromNUL{to: output}, &stderr
	go func() {
		defer cut(nil)
		defer context.AfterFunc(ctx, func() { closePipes(context.Cause(ctx)) })()
		exit, err := s.Run(ctx, command)
		if err == nil && exit.Status != 0 {
			err = &exitError{exit.Status, stderr.lastLine()}
		}
		p.err = err
		close(p.done)
		closePipes(err)
	}()
	return p
}

// stop cuts the process, unless it has ended, and returns how it ended.
func (p *process) stop(cause error) error {
	p.cut(cause)
	<-p.done
	return p.err
}

// failure stops a process that is of no use. It returns the connection's error
// if there is one, and else symptom, with the process's last words.
func (p *process) failure(symptom error) error {
	err := p.stop(symptom)
	if exit, ok := errors.AsType[*exitError](err); ok {
		return fmt.Errorf("%w (%w)", symptom, exit)
	}
	return cmp.Or(err, symptom)
}

// fromNUL drops what comes before the first NUL.
type fromNUL struct {
	to    io.Writer
	begun bool
}

func (w *fromNUL) Write(p []byte) (int, error) {
	var noise int
	if !w.begun {
		if noise = bytes.IndexByte(p, 0); noise < 0 {
			return len(p), nil
		}
		w.begun = true
	}
	n, err := w.to.Write(p[noise:])
	return noise + n, err
}

// A tail keeps the end of a stream.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxComplaint):]
	return len(p), nil
}

func (t tail) lastLine() string {
	text := strings.TrimSpace(string(t))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
