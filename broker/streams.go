package broker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cofre/broker/wire"
	"cofre/mask"
)

// streams carries a task's bytes between the socket and SSH, and counts them.
type streams struct {
	input        chan []byte // Stdin frames; never more than the client has credit for
	in, out, err atomic.Int64

	stdin          io.Reader // nil if the client has none
	stdout, stderr *maskedStream
	// raw is stdout with no masks, and rewritten counts those that a task put there itself.
	raw       io.Writer
	rewritten atomic.Int64
	// detach frees the socket for the result.
	detach func()
	// rest is the output that was held back to the end, and goes out with the result.
	rest []wire.Frame
}

// attach joins the streams to the client. When ctx ends they stop at once,
// even if the client is not reading.
func (s *streams) attach(ctx context.Context, conn *wire.Conn, stdin bool, masker mask.Masker) {
	ctx, cancel := context.WithCancelCause(ctx)
	out := &outlet{ctx: ctx, conn: conn}
	s.raw = &frameWriter{out, wire.Stdout, &s.out}
	s.stdout, s.stderr = newMaskedStream(masker, s.raw), newMaskedStream(masker, &frameWriter{out, wire.Stderr, &s.err})
	if stdin {
		s.stdin = &frameReader{outlet: out, streams: s, owed: wire.StdinWindow}
	}

	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = conn.SetWriteDeadline(time.Unix(1, 0))
	})
	s.detach = func() {
		cancel(io.ErrClosedPipe)
		<-interrupted
		out.mu.Lock()
		defer out.mu.Unlock()
		_ = conn.SetWriteDeadline(time.Time{})
	}
}

// conclude settles what was held back, and adds to the result what the masks did.
func (s *streams) conclude(access context.Context, result wire.Result, toFile bool) wire.Result {
	whole := result.Ran == wire.RanYes
	timedOut := !whole && result.Status == wire.StatusTimeout
	stdout, outErr := s.stdout.finish(whole, timedOut)
	stderr, errErr := s.stderr.finish(whole, timedOut)
	if err := cmp.Or(outErr, errErr); err != nil {
		result = stoppedShort(err)
	} else if access.Err() == nil {
		s.rest = slices.Concat(frames(wire.Stdout, stdout), frames(wire.Stderr, stderr))
		s.out.Add(int64(len(stdout)))
		s.err.Add(int64(len(stderr)))
	} else if whole && len(stdout)+len(stderr) > 0 {
		result = stoppedShort(context.Cause(access))
	}

	result.Masked = s.stdout.masking.Masks() + s.stderr.masking.Masks() + int(s.rewritten.Load())
	damaged := s.stdout.masking.Damaged()
	if damaged == "" && toFile && s.stdout.masking.Masks() > 0 {
		damaged = "going to a file"
	}
	if damaged != "" && result.Message == "" {
		result.Message = fmt.Sprintf("the command exited with %d, but its output is %s and has masks in it, so do not keep it as a copy; "+
			"leave a copy on the server, or ask for an exact one with cofre-ssh -o FILE", result.Status, damaged)
		result.Status = wire.StatusUnfaithful
	}
	return result
}

func frames(kind wire.Kind, data []byte) (frames []wire.Frame) {
	for chunk := range slices.Chunk(data, wire.MaxFrame) {
		frames = append(frames, wire.Frame{Kind: kind, Payload: chunk})
	}
	return frames
}

// An outlet sends frames for as long as its context lasts.
type outlet struct {
	ctx  context.Context
	conn *wire.Conn
	mu   sync.Mutex
}

func (o *outlet) send(frames ...wire.Frame) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() == nil && o.conn.Send(frames...) == nil {
		return nil
	}
	return cmp.Or(context.Cause(o.ctx), errClientGone)
}

type frameWriter struct {
	*outlet
	kind  wire.Kind
	count *atomic.Int64
}

func (w *frameWriter) Write(p []byte) (int, error) {
	if err := w.send(frames(w.kind, p)...); err != nil {
		return 0, err
	}
	w.count.Add(int64(len(p)))
	return len(p), nil
}

type frameReader struct {
	*outlet
	streams *streams
	owed    int // credits that the client has yet to get
	unread  []byte
	ended   bool
}

func (r *frameReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	if len(r.unread) == 0 {
		if err := r.send(slices.Repeat([]wire.Frame{{Kind: wire.Credit}}, r.owed)...); err != nil {
			return 0, err
		}
		r.owed = 1
		select {
		case r.unread = <-r.streams.input:
		case <-r.ctx.Done():
			return 0, context.Cause(r.ctx)
		}
		if r.ended = len(r.unread) == 0; r.ended {
			return 0, io.EOF
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	r.streams.in.Add(int64(n))
	return n, nil
}
