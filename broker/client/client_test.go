package client

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/internal/paths"
)

// clientOf returns the client of a daemon that answers one request, and accepts no other.
func clientOf(t *testing.T, answer func(*wire.Conn)) Client {
	t.Chdir(t.TempDir()) // its whole path may be too long for a socket
	c := Client{paths.Paths{Socket: "socket", SocketGiven: true}}
	daemon, err := net.Listen("unix", c.Paths.Socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { daemon.Close() })
	go func() {
		if socket, err := daemon.Accept(); err == nil {
			defer socket.Close()
			answer(wire.NewConn(socket))
		}
	}()
	return c
}

func TestAListHasADeadlineOnlyForTheFirstSignOfLife(t *testing.T) {
	defer func(before time.Duration) { hungTimeout = before }(hungTimeout)
	hungTimeout = 500 * time.Millisecond
	delay := hungTimeout * 3 / 2
	c := clientOf(t, func(conn *wire.Conn) {
		_ = conn.Send(wire.Frame{Kind: wire.Alive})
		time.Sleep(delay)
		_ = conn.Send(wire.Encode(wire.Item, wire.Entry{Name: "web"}), wire.Encode(wire.Done, wire.Result{}))
	})
	if entries, err := c.List(t.Context(), wire.List{}); err != nil || len(entries) != 1 {
		t.Errorf("a slow daemon: got %v, %v", entries, err)
	}
	hungTimeout = time.Millisecond
	if _, err := c.List(t.Context(), wire.List{}); !errors.Is(err, ErrHung) {
		t.Errorf("a silent daemon: got %v", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestABlockedStdoutDoesNotHideTheAnswerToACancel(t *testing.T) {
	c := clientOf(t, func(conn *wire.Conn) {
		_ = conn.Send(wire.Frame{Kind: wire.Stdout, Payload: []byte("a line\n")})
		var err error
		for frame := (wire.Frame{}); err == nil && frame.Kind != wire.Cancel; {
			frame, err = conn.Receive()
		}
		_ = conn.Send(wire.Encode(wire.Done, wire.Failed(fault.Interrupted.New("interrupted"))))
	})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	pager := writerFunc(func(p []byte) (int, error) {
		interrupt()
		time.Sleep(cancelTimeout + 200*time.Millisecond)
		return len(p), nil
	})
	if err := c.Do(ctx, wire.Run{Entry: "web", Command: "yes"}, Options{Stdout: pager}).Err(); fault.KindOf(err) != fault.Interrupted {
		t.Errorf("got %v", err)
	}
}
