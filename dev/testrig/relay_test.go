package testrig_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"cofre/dev/testrig"
)

func relayToEcho(t *testing.T, roundTrip time.Duration) *testrig.Relay {
	t.Helper()
	return testrig.StartRelay(t, testrig.Listen(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) }), roundTrip)
}

func connect(t *testing.T, r *testrig.Relay) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", r.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

func ping(conn net.Conn, timeout time.Duration) error {
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := conn.Write([]byte{0}); err != nil {
		return err
	}
	_, err := conn.Read([]byte{0})
	return err
}

func TestRelayDelays(t *testing.T) {
	const roundTrip = 40 * time.Millisecond
	relay := relayToEcho(t, roundTrip)
	start := time.Now()
	conn := connect(t, relay)
	for _, want := range []time.Duration{2 * roundTrip, 3 * roundTrip} {
		if err := ping(conn, time.Minute); err != nil || time.Since(start) < want {
			t.Errorf("answered after %v, %v; want at least %v", time.Since(start), err, want)
		}
	}
}

func TestRelayPipelinesAndPassesTheEnd(t *testing.T) {
	conn := connect(t, relayToEcho(t, 200*time.Millisecond))
	// One chunk at a time would take twice this long.
	_ = conn.SetDeadline(time.Now().Add(25 * time.Second))
	sent := make([]byte, 32<<20)
	rand.Read(sent)
	go func() {
		_, _ = conn.Write(sent)
		_ = conn.CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes, %v; want the %d sent", len(got), err, len(sent))
	}
}

func TestRelaySilenceAndDrop(t *testing.T) {
	relay := relayToEcho(t, 0)
	old := connect(t, relay)
	if err := ping(old, time.Minute); err != nil {
		t.Fatal(err)
	}
	relay.Silence()
	if err := ping(old, 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a silenced connection: got %v, want a timeout", err)
	}
	fresh := connect(t, relay)
	if err := ping(fresh, time.Minute); err != nil {
		t.Errorf("a new connection: %v", err)
	}
	relay.Drop()
	for _, conn := range []net.Conn{old, fresh} {
		if err := ping(conn, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a dropped connection: got %v, want it closed", err)
		}
	}
}
