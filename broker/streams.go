package broker

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"cofre/broker/gate"
	"cofre/broker/wire"
)

// attach implements gate.Caller's Attach.
func (c *clientConn) attach(ctx context.Context) (streams gate.Streams, detach func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	out := &frameSender{ctx: ctx, conn: c.conn}
	streams = gate.Streams{Stdout: frameWriter{out, wire.Stdout}, Stderr: frameWriter{out, wire.Stderr}}
	if c.call.Stdin {
		streams.Stdin = &frameReader{frameSender: out, input: c.input, credits: wire.StdinWindow}
	}

	// A deadline in the past ends a write to a client that is not reading.
	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.conn.SetWriteDeadline(time.Unix(1, 0))
	})
	return streams, func() {
		cancel(io.ErrClosedPipe)
		<-interrupted
		out.mu.Lock()
		defer out.mu.Unlock()
		_ = c.conn.SetWriteDeadline(time.Time{})
	}
}

func frames(kind wire.Kind, data []byte) (frames []wire.Frame) {
	for chunk := range slices.Chunk(data, wire.MaxFrame) {
		frames = append(frames, wire.Frame{Kind: kind, Payload: chunk})
	}
	return frames
}

// A frameSender sends frames for as long as its context lasts.
type frameSender struct {
	ctx  context.Context
	conn *wire.Conn
	mu   sync.Mutex
}

func (s *frameSender) send(frames ...wire.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil && s.conn.Send(frames...) == nil {
		return nil
	}
	return cmp.Or(context.Cause(s.ctx), errClientGone)
}

type frameWriter struct {
	*frameSender
	kind wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) {
	if err := w.send(frames(w.kind, p)...); err != nil {
		return 0, err
	}
	return len(p), nil
}

type frameReader struct {
	*frameSender
	input   <-chan []byte
	credits int // that the client has yet to get
	unread  []byte
	ended   bool
}

func (r *frameReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	if len(r.unread) == 0 {
		if err := r.send(slices.Repeat([]wire.Frame{{Kind: wire.Credit}}, r.credits)...); err != nil {
			return 0, err
		}
		r.credits = 1
		select {
		case r.unread = <-r.input:
		case <-r.ctx.Done():
			return 0, context.Cause(r.ctx)
		}
		if r.ended = len(r.unread) == 0; r.ended {
			return 0, io.EOF
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
