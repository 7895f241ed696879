package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"cofre/broker/audit"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/internal/secret"
)

var (
	errMismatch   = errors.New("a client of another version")
	errClientGone = errors.New("the client went away")
)

// A clientConn is one client's connection, from its request to the result.
type clientConn struct {
	conn     *wire.Conn
	process  audit.Caller
	call     wire.Call
	request  wire.Request
	password secret.Value // if the request needs one
	input    chan []byte  // Stdin frames; never more than the client has credit for
}

// accept identifies a client and reads its request. With an error, the client can still be answered.
func accept(socket *net.UnixConn) (*clientConn, error) {
	c := &clientConn{conn: wire.NewConn(socket), input: make(chan []byte, wire.StdinWindow)}
	peer, err := wire.PeerOf(socket)
	if err != nil || peer.UID != os.Getuid() {
		return c, fault.Locked.New("this daemon serves only the user that it runs as")
	}
	c.process = audit.Identify(peer.PID)
	_ = socket.SetReadDeadline(time.Now().Add(requestTimeout))
	defer func() { _ = socket.SetReadDeadline(time.Time{}) }()
	return c, c.readRequest()
}

func (c *clientConn) readRequest() error {
	frame, err := c.expect(wire.Hello)
	if err != nil {
		return err
	}
	if string(frame.Payload) != wire.Version() {
		return errMismatch
	}
	if frame, err = c.expect(wire.Ask); err != nil {
		return err
	}
	if c.call, err = wire.Decode[wire.Call](frame); err != nil {
		return err
	}
	if c.request, err = c.call.Request(); err != nil || !wire.NeedsPassword(c.request) {
		return err
	}
	frame, err = c.expect(wire.Password)
	c.password = secret.New(string(frame.Payload))
	clear(frame.Payload)
	return err
}

func (c *clientConn) expect(kind wire.Kind) (wire.Frame, error) {
	frame, err := c.conn.Receive()
	switch {
	case err == nil && frame.Kind != kind:
		return frame, wire.Unexpected()
	case err != nil && !errors.Is(err, wire.ErrProtocol):
		return frame, fmt.Errorf("%w: the request was not complete within %v", wire.ErrProtocol, requestTimeout)
	}
	return frame, err
}

// watch reads on in the background, and returns a context that ends when the
// client cancels, goes away or breaks the protocol.
func (c *clientConn) watch() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() { cancel(c.receive()) }()
	return ctx
}

func (c *clientConn) receive() error {
	for {
		frame, err := c.conn.Receive()
		switch {
		case errors.Is(err, wire.ErrProtocol):
			return fault.Connection.Wrap(err)
		case err != nil:
			return errClientGone
		case frame.Kind == wire.Cancel:
			return fault.Interrupted.New("interrupted")
		case frame.Kind == wire.Stdin && len(frame.Payload) <= wire.MaxStdin && len(c.input) < cap(c.input):
			c.input <- bytes.Clone(frame.Payload)
		default:
			return fault.Connection.Wrap(wire.Unexpected())
		}
	}
}

// caller describes the client to the gate.
func (c *clientConn) caller() gate.Caller {
	return gate.Caller{
		Process: c.process, Timeout: c.call.Timeout, HasStdin: c.call.Stdin, ToFile: c.call.ToFile, Notify: c.notify, Attach: c.attach,
	}
}

// send ignores a failure, which watch sees too.
func (c *clientConn) send(frames ...wire.Frame) { _ = c.conn.Send(frames...) }

func (c *clientConn) notify(line string) {
	c.send(wire.Frame{Kind: wire.Notice, Payload: []byte(line)})
}

// finish sends the result. It has no deadline, since the client may be waiting on a pager.
func (c *clientConn) finish(result gate.Result) {
	done := wire.Failed(fault.Connection.Default(result.Err))
	done.Exit, done.Signal, done.Masked = result.Status, result.Signal, result.Masked
	c.send(slices.Concat(frames(wire.Stdout, result.Stdout), frames(wire.Stderr, result.Stderr), []wire.Frame{wire.Encode(wire.Done, done)})...)
}
