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
	if c.call.Stdin != "" {
		out.outputInFlight = c.outputInFlight
	}

	// A deadline in the past ends a write to a client that is not reading.
	interrupt := sync.OnceFunc(func() { _ = c.conn.SetWriteDeadline(time.Unix(1, 0)) })
	stop := context.AfterFunc(ctx, interrupt)
	return frameWriter{out, wire.Stdout}, frameWriter{out, wire.Stderr}, func() {
		stop()
		cancel(io.ErrClosedPipe)
		interrupt() // waits for a call in progress, so the reset below comes last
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
	// outputInFlight, if set, bounds the frames that the client has yet to write.
	outputInFlight chan<- struct{}
}

func (s *frameSender) send(frame wire.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outputInFlight != nil {
		select {
		case s.outputInFlight <- struct{}{}:
		case <-s.ctx.Done():
		}
	}
	if s.ctx.Err() == nil && s.conn.Send(frame) == nil {
		return nil
	}
	return cmp.Or(context.Cause(s.ctx), errClientGone)
}

type frameWriter struct {
	*frameSender
	kind wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) {
	for _, frame := range frames(w.kind, p) {
		if err := w.send(frame); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// readStdin implements gate.Caller's Read.
func (c *clientConn) readStdin(ctx context.Context) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c.creditsOwed > 0 {
		c.send(slices.Repeat([]wire.Frame{{Kind: wire.Credit}}, c.creditsOwed)...)
		c.creditsOwed = 0
	}
	select {
	case chunk := <-c.input:
		if c.creditsOwed++; len(chunk) == 0 {
			return nil, io.EOF
		}
		return chunk, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
