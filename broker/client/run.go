package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cofre/broker/wire"
)

// cancelPatience is how long the daemon gets to end a command and say so.
const cancelPatience = 3 * time.Second

// A Command is a line to run on a server or, with an Op, other work there.
// Its fields are as in wire.Request.
type Command struct {
	Op                                     wire.Op
	Name, Line, Path, Sent, ID             string
	Sudo, Detach, Exact, Masked, Recursive bool
	Lines                                  int
	Timeout, For                           time.Duration
	// ToFile is set if Stdout is being stored.
	ToFile bool
	// Stdin may be nil. If it holds a mask, the command is refused or cut off.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Notify gets the lines of cofre's own that come before the result.
	Notify func(string)
}

// Run runs a command, and ends it if ctx ends. All that goes wrong is in the result.
func (c Client) Run(ctx context.Context, command Command) wire.Result {
	if command.Lines > 0 {
		return c.tail(ctx, command)
	}
	return c.run(ctx, command)
}

func (c Client) run(ctx context.Context, command Command) wire.Result {
	err := checkLength(command.Line)
	if err == nil && command.Op != wire.OpUpload { // whose masks the daemon restores
		command.Stdin, err = checkInput(ctx, command.Stdin)
	}
	if ctx.Err() != nil { // the same Ctrl-C may have cut the input short
		err = wire.Failf(wire.StatusInterrupted, "interrupted before the command was sent")
	}
	if err != nil {
		return failed(wire.RanNo, err)
	}
	conn, err := c.open(wire.Request{
		Op: cmp.Or(command.Op, wire.OpRun), Name: command.Name, Command: []byte(command.Line), Path: []byte(command.Path),
		Sent: []byte(command.Sent), ID: command.ID,
		Stdin: command.Stdin != nil, ToFile: command.ToFile, Timeout: command.Timeout, For: command.For, Lines: command.Lines,
		Sudo: command.Sudo, Detach: command.Detach, Exact: command.Exact, Masked: command.Masked, Recursive: command.Recursive,
	})
	if err != nil {
		return failed(wire.RanNo, err)
	}
	defer conn.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetDeadline(time.Now().Add(cancelPatience))
		_ = conn.Send(wire.Frame{Kind: wire.Cancel})
	})()
	credits := make(chan struct{}, wire.StdinWindow)
	if command.Stdin != nil {
		go func() {
			if err := sendStdin(ctx, conn, command.Stdin, credits); err != nil {
				cancel(wire.Failf(wire.StatusConnection, "cannot read stdin, so the command was cut off: %w", err))
			}
		}()
	}

	result, err := receive(conn, func(frame wire.Frame) error { return command.deliver(frame, credits) })
	_, stdinFailed := errors.AsType[*wire.StatusError](context.Cause(ctx))
	switch {
	case errors.Is(err, ErrMismatch):
		return failed(wire.RanNo, err)
	case err != nil:
		return failed(wire.RanPartly, err)
	case stdinFailed && result.Ran == wire.RanPartly:
		return failed(wire.RanPartly, context.Cause(ctx))
	}
	return result
}

// Prepare has a command judged for several entries, and the owner asked once for
// all that need approval. It runs nothing. Without an error, Run may follow for each.
func (c Client) Prepare(ctx context.Context, command Command, names []string) error {
	if err := checkLength(command.Line); err != nil {
		return err
	}
	_, err := c.ask(ctx, func(frame wire.Frame) error { return command.deliver(frame, nil) }, wire.Request{
		Op: wire.OpPrepare, Names: names, Command: []byte(command.Line), Stdin: command.Stdin != nil,
		Timeout: command.Timeout, Sudo: command.Sudo, Detach: command.Detach,
	})
	return err
}

func checkLength(line string) error {
	if len(line) <= wire.MaxCommand {
		return nil
	}
	return wire.Failf(wire.StatusUsage,
		"the command has %d bytes, and no server takes more than %d; send a long script on stdin, to sh -s", len(line), wire.MaxCommand)
}

func (c Command) deliver(frame wire.Frame, credits chan<- struct{}) (err error) {
	switch frame.Kind {
	case wire.Stdout:
		_, err = c.Stdout.Write(frame.Payload)
	case wire.Stderr:
		_, err = c.Stderr.Write(frame.Payload)
	case wire.Notice:
		c.Notify(string(frame.Payload))
	case wire.Credit:
		select {
		case credits <- struct{}{}:
		default:
			return wire.Unexpected()
		}
	default:
		return wire.Unexpected()
	}
	if err != nil {
		return wire.Failf(wire.StatusConnection, "cannot write the output, so the command was cut off: %w", err)
	}
	return nil
}

// sendStdin returns only the errors of stdin; the receiving side sees those of the socket.
func sendStdin(ctx context.Context, conn *wire.Conn, stdin io.Reader, credits <-chan struct{}) error {
	chunk := make([]byte, wire.MaxStdin)
	for {
		select {
		case <-credits:
		case <-ctx.Done():
			return nil
		}
		n, err := io.ReadAtLeast(stdin, chunk, 1)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if sent := conn.Send(wire.Frame{Kind: wire.Stdin, Payload: chunk[:n]}) == nil; !sent || n == 0 {
			return nil
		}
	}
}

func failed(ran wire.Ran, err error) wire.Result {
	if failure, ok := errors.AsType[*wire.StatusError](err); ok {
		return wire.Result{Status: failure.Status, Ran: ran, Message: err.Error()}
	}
	return wire.Result{Status: wire.StatusConnection, Ran: ran, Message: fmt.Sprintf(
		"lost the daemon (%v); the command may have run, and may still be running, so check before running it again", err)}
}
