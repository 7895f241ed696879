package sshexec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

var errNoTerminal = errors.New("the server gives this account no terminal")

// A Size is that of a window, in characters.
type Size struct{ Columns, Rows uint32 }

// window encodes the Size for SSH, with no pixel size.
func (s Size) window() []byte {
	return ssh.Marshal(struct{ Columns, Rows, Width, Height uint32 }{Columns: s.Columns, Rows: s.Rows})
}

// A Terminal is the local end of an interactive shell.
type Terminal struct {
	// Type is the value of TERM.
	Type string
	// Size is asked at the start, and again whenever Resized receives.
	Size    func() Size
	Resized <-chan os.Signal
	// Keys is first read once the shell has started. Its last Read may still block after the shell exits.
	Keys   io.Reader
	Screen io.Writer
	// OnNewHost is called for each newly recorded host key.
	OnNewHost func(name, fingerprint string)
	// Prepare is called just before the shell starts. An error prevents the start.
	Prepare func() error
}

// Shell runs the account's shell on a connection of its own, until it exits,
// the link dies or ctx ends. An *InterruptedError means that it had started.
func (d *Dialer) Shell(ctx context.Context, target Target, terminal Terminal) (Exit, error) {
	account := newAccount(d, target)
	c, err := account.login(ctx)
	account.reportNewHosts(terminal.OnNewHost)
	if err != nil {
		return Exit{}, err
	}
	defer c.close() // the server then sends the shell a hangup
	ch, err := c.openTerminal(ctx, terminal.Type, terminal.Size())
	if err != nil {
		return Exit{}, err
	}
	if err := terminal.Prepare(); err != nil {
		return Exit{}, err
	}
	if started, _ := ch.request("shell", nil).await(ctx); !started {
		return Exit{}, cmp.Or(context.Cause(ctx), errors.New("the server refused to start a shell"))
	}

	exit, err := async(func() (Exit, error) { return terminal.attach(c, ch) }).await(ctx)
	if err != nil {
		return Exit{}, &InterruptedError{Cause: err}
	}
	return exit, nil
}

// requestPTY requests a terminal. The only mode that it sets is to erase whole UTF-8 characters.
func (ch *channel) requestPTY(kind string, size Size) *future[bool] {
	const end = 0
	modes := ssh.Marshal(struct{ Modes []byte }{[]byte{ssh.IUTF8, 0, 0, 0, 1, end}})
	return ch.request("pty-req", slices.Concat(ssh.Marshal(struct{ Type string }{kind}), size.window(), modes))
}

func (c *conn) openTerminal(ctx context.Context, kind string, size Size) (*channel, error) {
	ch, err := c.open().await(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), errNoSession)
	}
	if granted, err := ch.requestPTY(kind, size).await(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), errLost)
	} else if !granted {
		return nil, errNoTerminal
	}
	return ch, nil
}

func (t Terminal) attach(c *conn, ch *channel) (Exit, error) {
	go func() { _, _ = io.Copy(ch, t.Keys) }()
	go t.followSize(ch)
	var output errgroup.Group
	for _, stream := range []io.Reader{ch, ch.Stderr()} {
		output.Go(func() error {
			_, err := io.Copy(t.Screen, stream)
			if err != nil {
				ch.close()
			}
			return err
		})
	}
	if err := output.Wait(); err != nil {
		return Exit{}, err
	}
	return c.outcome(ch)
}

func (t Terminal) followSize(ch *channel) {
	for {
		select {
		case <-t.Resized:
			_, _ = ch.SendRequest("window-change", false, t.Size().window())
		case <-ch.closed:
			return
		}
	}
}
