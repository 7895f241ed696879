package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestDeadlineLeavesTheStreamInStep(t *testing.T) {
	near, far := net.Pipe()
	sender, payload := NewConn(near), bytes.Repeat([]byte("x"), 1000)
	head := make([]byte, 100)
	go func() {
		_, _ = io.ReadFull(far, head)
		_ = near.SetWriteDeadline(time.Now())
	}()
	if err := sender.Send(Frame{Stdout, payload}); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	if err := sender.Send(Frame{Stdout, []byte("never begun")}); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	_ = near.SetWriteDeadline(time.Time{})
	go func() {
		_ = sender.Send(Frame{Done, []byte("end")})
		_ = near.Close()
	}()

	receiver := NewReceiver(io.MultiReader(bytes.NewReader(head), far))
	for _, want := range []Frame{{Stdout, payload}, {Done, []byte("end")}} {
		if got, err := receiver.Receive(); err != nil || got.Kind != want.Kind || !bytes.Equal(got.Payload, want.Payload) {
			t.Fatalf("got %c with %d bytes, %v; want %c", got.Kind, len(got.Payload), err, want.Kind)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add([]byte("Q\x00\x00\x00\x0c{\"op\":\"run\"}"))
	f.Add([]byte("Q\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		conn := NewReceiver(bytes.NewReader(stream))
		for {
			frame, err := conn.Receive()
			if len(frame.Payload) > MaxFrame {
				t.Fatalf("a payload of %d bytes", len(frame.Payload))
			}
			if err != nil {
				return
			}
			call, err := Decode[Call](frame)
			if err == nil {
				_, err = call.Request()
			}
			if err != nil && !errors.Is(err, ErrProtocol) {
				t.Fatal(err)
			}
		}
	})
}
