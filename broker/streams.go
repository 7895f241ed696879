package broker

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"cofre/broker/wire"
)

// attach implements gate.Caller's Attach.
func (c *clientConn) attach(ctx context.Context) (stdout, stderr io.Writer, detach func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	out := &frameSender{ctx: ctx, conn: c.conn}

	// A deadline in the past ends a write to a client that is not reading.
	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.conn.SetWriteDeadline(time.Unix(1, 0))
	})
	return frameWriter{out, wire.Stdout}, frameWriter{out, wire.Stderr}, func() {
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

// readStdin implements gate.Caller's Read.
func (c *clientConn) readStdin(ctx context.Context) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c.credits > 0 {
		c.send(slices.Repeat([]wire.Frame{{Kind: wire.Credit}}, c.credits)...)
		c.credits = 0
	}
	select {
	case chunk := <-c.input:
		if c.credits++; len(chunk) == 0 {
			return nil, io.EOF
		}
		return chunk, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
