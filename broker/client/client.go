// Package client talks to the daemon. It never starts one, since the caller
// would choose the daemon's environment. Each of its errors has a fault.Kind.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/internal/linelimit"
	"cofre/internal/paths"
	"cofre/internal/printable"
)

// These errors go away when a new daemon starts.
var (
	ErrNoDaemon = fault.Locked.New("no daemon is running", "the owner must run `cofre unlock` in another terminal")
	ErrMismatch = fault.Locked.New("the daemon and this client are different versions",
		"the owner must run `cofre unlock` in another terminal, which restarts the daemon")
)

// hungTimeout is how long the daemon gets for a first sign of life, or for the whole answer to a status request.
// It leaves time for two calls on the session bus, of 5 s each. Tests shorten it.
var hungTimeout = 12 * time.Second

// ErrHung means that the daemon took a request, and did not react in time.
var ErrHung = fault.Locked.New("it seems to be suspended or stuck", "the owner must run `cofre lock`, which ends it, and then `cofre unlock`")

// A Client makes one connection for each request.
type Client struct{ Paths paths.Paths }

// New returns a client of the daemon that the environment points to.
func New() (Client, error) {
	p, err := paths.FromEnv()
	return Client{p}, fault.Locked.Wrap(err)
}

// List returns the entries that a request selects, sorted by name.
func (c Client) List(ctx context.Context, request wire.List) ([]wire.Entry, error) {
	return collect[wire.Entry](ctx, c, request)
}

// Check asks the policy about a command, and runs nothing.
func (c Client) Check(ctx context.Context, check wire.Check) (*wire.Verdict, error) {
	return first(collect[wire.Verdict](ctx, c, check))
}

// Status returns the daemon's state. When the vault is locked, it returns both
// the state and the failure that a command would get.
func (c Client) Status(ctx context.Context) (*wire.State, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, hungTimeout, ErrHung)
	defer cancel()
	return first(collect[wire.State](ctx, c, wire.Status{}))
}

// Lock cuts all access. It returns what else the owner should know, if anything.
func (c Client) Lock(ctx context.Context) (notice string, err error) {
	err = c.ask(ctx, func(frame wire.Frame) error {
		notice = string(frame.Payload)
		return nil
	}, wire.Lock{})
	return notice, err
}

// Tunnel opens an HTTP connection to a proxy in the daemon.
func (c Client) Tunnel(tunnel wire.Tunnel) (net.Conn, error) {
	conn, err := c.open(tunnel, Options{})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// HandOver has a proxy in the daemon serve a tool's connection, so that the caller need not relay it.
func (c Client) HandOver(tunnel wire.Tunnel, tool *net.TCPConn) error {
	tunnel.HandOver = true
	conn, err := c.open(tunnel, Options{})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.SendSocket(tool)
}

// collect makes a request that is answered with items.
func collect[M wire.Message](ctx context.Context, c Client, request wire.Request, more ...wire.Frame) ([]M, error) {
	items := []M{}
	err := c.ask(ctx, func(frame wire.Frame) error {
		item, err := wire.Decode[M](frame)
		items = append(items, item)
		return err
	}, request, more...)
	return items, err
}

func first[M wire.Message](items []M, err error) (*M, error) {
	if len(items) == 0 {
		return nil, cmp.Or(err, wire.Unexpected())
	}
	return &items[0], err
}

// ask makes a request that reaches no server. Once the daemon has shown that it is alive, only ctx limits the wait.
func (c Client) ask(ctx context.Context, handle func(wire.Frame) error, request wire.Request, more ...wire.Frame) error {
	conn, err := c.open(request, Options{}, more...)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	hung := time.AfterFunc(hungTimeout, func() { cancel(ErrHung) })
	result, err := receive(func() (wire.Frame, error) {
		frame, err := conn.Receive()
		if hung.Stop(); frame.Kind == wire.Alive {
			return conn.Receive()
		}
		return frame, err
	}, handle)
	if err != nil && fault.KindOf(err) == "" {
		return fault.Locked.Errorf("the daemon gave no answer: %w", cmp.Or(context.Cause(ctx), err))
	}
	return cmp.Or(err, result.Err())
}

func (c Client) open(request wire.Request, options Options, more ...wire.Frame) (*wire.Conn, error) {
	if err := linelimit.Check(string(commandOf(request)), linelimit.MaxBytes); err != nil {
		return nil, err
	}
	socket, err := c.dial()
	if err != nil {
		return nil, err
	}
	if peer, err := wire.PeerOf(socket); err != nil || peer.UID != os.Getuid() {
		_ = socket.Close()
		return nil, fault.Locked.Errorf("the socket %s is another user's, so cofre does not use it", socket.RemoteAddr())
	}
	// The daemon wakes up and identifies this process while the request is encoded.
	conn, call := wire.NewConn(socket), wire.NewCall(request)
	call.Stdin, call.ToFile, call.Timeout = sourceOf(options.Stdin), options.ToFile, options.Timeout
	// A daemon that hangs up early says why, which the next read finds.
	_ = conn.Send(append([]wire.Frame{{Kind: wire.Hello, Payload: []byte(wire.Version())}, wire.Encode(wire.Open, call)}, more...)...)
	return conn, nil
}

// commandOf returns the command line in a request, if it has one.
func commandOf(request wire.Request) wire.Text {
	switch request := request.(type) {
	case wire.Run:
		return request.Command
	case wire.Check:
		return request.Run.Command
	case wire.Reserve:
		return request.Run.Command
	}
	return ""
}

func (c Client) dial() (*net.UnixConn, error) {
	for socket := range c.Paths.Sockets {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, syscall.EPERM):
			return nil, fault.Locked.New("a sandbox blocks the daemon's socket",
				"run cofre's commands outside it, or ask the owner to exempt them in the sandbox's settings")
		case errors.Is(err, syscall.EACCES):
			return nil, fault.Locked.Errorf("this user may not open the socket %s; only the vault's owner can", socket)
		case errors.Is(err, syscall.EAGAIN):
			return nil, fault.Locked.New("the daemon is too busy to take the request", "run it again")
		}
	}
	return nil, ErrNoDaemon
}

// receive hands frames to handle until the result comes.
func receive(next func() (wire.Frame, error), handle func(wire.Frame) error) (wire.Result, error) {
	for {
		frame, err := next()
		switch {
		case err != nil:
		case frame.Kind == wire.Done:
			return wire.Decode[wire.Result](frame)
		case frame.Kind == wire.Mismatch:
			err = fmt.Errorf("%w (%s and %s)", ErrMismatch, printable.Line(string(frame.Payload)), wire.Version())
		case handle == nil:
			err = wire.Unexpected()
		default:
			err = handle(frame)
		}
		if err != nil {
			return wire.Result{}, err
		}
	}
}
