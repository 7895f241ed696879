package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"cofre/broker/wire"
	"cofre/internal/fault"
)

// cancelTimeout is how long the daemon may stay silent after it was asked to end a request.
const cancelTimeout = 3 * time.Second

// Options are the caller's side of a request that reaches a server.
type Options struct {
	// Stdin may be nil. If it holds a mask, a command is refused or cut off.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ToFile is set if Stdout is being stored.
	ToFile bool
	// Notify gets the lines of cofre's own that come before the result.
	Notify  func(string)
	Timeout time.Duration
	// Item, if set, gets each item that the request is answered with.
	Item func(wire.Frame) error
}

// Do makes a request that reaches a server, and ends it if ctx ends. All that goes wrong is in the result.
func (c Client) Do(ctx context.Context, request wire.Request, options Options) wire.Result {
	if logs, ok := request.(wire.JobLogs); ok && logs.Lines > 0 {
		return c.tail(ctx, logs, options)
	}
	if ctx.Err() != nil { // the same Ctrl-C may have cut the input short
		return notSent(fault.Interrupted.New("interrupted"))
	}
	return c.stream(ctx, request, options)
}

// Reserve has a command judged for several entries, and the owner asked once for
// all that need approval. It runs nothing. Without an error, Do may follow for each.
func (c Client) Reserve(ctx context.Context, run wire.Run, entries []string, options Options) error {
	return c.stream(ctx, wire.Reserve{Run: run, Entries: entries}, options).Err()
}

func (c Client) stream(ctx context.Context, request wire.Request, options Options) wire.Result {
	conn, err := c.open(request, options)
	if err != nil {
		return notSent(err)
	}
	defer conn.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetDeadline(time.Now().Add(cancelTimeout))
		_ = conn.Send(wire.Frame{Kind: wire.Cancel})
	})()
	next := func() (wire.Frame, error) {
		if ctx.Err() != nil { // the time that stdout was blocked is not the daemon's
			_ = conn.SetReadDeadline(time.Now().Add(cancelTimeout))
		}
		return conn.Receive()
	}
	if options.Stdin != nil {
		credits, returned := make(chan struct{}, wire.StdinWindow), make(chan struct{})
		defer close(returned)
		next = newFrameQueue(conn, credits, returned).next
		go func() {
			if err := sendInput(ctx, conn, options.Stdin, credits); err != nil {
				cancel(inputError{err})
			}
		}()
	}

	result, err := receive(next, options.deliver)
	switch stdinErr, stdinFailed := errors.AsType[inputError](context.Cause(ctx)); {
	case errors.Is(err, ErrMismatch):
		return notSent(err)
	case err != nil && fault.Of(err).Ran == fault.RanNo:
		return wire.Failed(err)
	case fault.KindOf(err) == fault.Connection:
		return wire.Failed(fault.RanPartly.Wrap(err))
	case err != nil:
		return wire.Failed(&fault.Error{
			Kind: fault.Connection, Ran: fault.RanPartly, Err: fmt.Errorf("lost the connection to the daemon (%w)", err),
			Hints: []fault.Hint{"it may have run, and may still be running, so check before running it again"},
		})
	case stdinFailed && result.Ran() == fault.RanPartly:
		return wire.Failed(fault.RanPartly.Wrap(fault.Connection.Errorf("cut off before the end: %w", stdinErr.error)))
	case stdinFailed && result.Ran() == fault.RanNo:
		return notSent(fault.Usage.Default(stdinErr.error))
	}
	return result
}

// notSent returns the result of a request that failed before it could have any effect.
func notSent(err error) wire.Result { return wire.Failed(fmt.Errorf("nothing ran: %w", err)) }

// An inputError ends a request because of its stdin.
type inputError struct{ error }

func (o Options) deliver(frame wire.Frame) (err error) {
	switch frame.Kind {
	case wire.Stdout:
		_, err = o.Stdout.Write(frame.Payload)
	case wire.Stderr:
		_, err = o.Stderr.Write(frame.Payload)
	case wire.Notice:
		o.Notify(string(frame.Payload))
	case wire.Item:
		if o.Item == nil {
			return wire.Unexpected()
		}
		return o.Item(frame)
	default:
		return wire.Unexpected()
	}
	if err != nil {
		return fault.Connection.Errorf("cut off before the end: cannot write the output: %w", err)
	}
	return nil
}

// ParseEnv reads secrets that are written as VARIABLE=ENTRY.
func ParseEnv(pairs []string) (variables []wire.Variable, _ error) {
	for _, pair := range pairs {
		name, entry, _ := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "" || strings.TrimSpace(entry) == "" {
			return nil, errors.New("a secret is given as VARIABLE=ENTRY, such as MYSQL_PWD=shop-db; cofre-lista --all shows the entries")
		}
		variables = append(variables, wire.Variable{Name: name, Entry: entry})
	}
	return variables, nil
}
