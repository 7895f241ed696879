package client

import (
	"errors"
	"net"
	"testing"
	"time"

	"cofre/broker/wire"
	"cofre/internal/paths"
)

func TestAListHasADeadlineOnlyForTheFirstSignOfLife(t *testing.T) {
	defer func(before time.Duration) { hungTimeout = before }(hungTimeout)
	hungTimeout = 500 * time.Millisecond
	t.Chdir(t.TempDir()) // its whole path may be too long for a socket
	c := Client{paths.Paths{Socket: "socket", SocketGiven: true}}
	daemon, err := net.Listen("unix", c.Paths.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()

	// This daemon answers one request, late, and accepts no other.
	delay := hungTimeout * 3 / 2
	go func() {
		socket, err := daemon.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		conn := wire.NewConn(socket)
		_ = conn.Send(wire.Frame{Kind: wire.Alive})
		time.Sleep(delay)
		_ = conn.Send(wire.Encode(wire.Item, wire.Entry{Name: "web"}), wire.Encode(wire.Done, wire.Result{}))
	}()
	if entries, err := c.List(t.Context(), wire.List{}); err != nil || len(entries) != 1 {
		t.Errorf("a slow daemon: got %v, %v", entries, err)
	}
	hungTimeout = time.Millisecond
	if _, err := c.List(t.Context(), wire.List{}); !errors.Is(err, ErrHung) {
		t.Errorf("a silent daemon: got %v", err)
	}
}
