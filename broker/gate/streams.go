package gate

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"cofre/broker/audit"
	"cofre/internal/fault"
	"cofre/mask"
)

// An unfinished line that has been quiet for promptDelay is a prompt, and not the first half of something that was cut.
const promptDelay = 200 * time.Millisecond

// guardedStreams stand between an action and its caller. They mask the output and count the bytes.
type guardedStreams struct {
	Streams // as the action gets them
	grant   *Grant
	detach  func()

	stdout, stderr *maskedStream
	exact          io.Closer // nil unless the output is Exact
	in, out, err   atomic.Int64
}

func attach(ctx context.Context, grant *Grant) *guardedStreams {
	client, detach := grant.request.caller.Attach(ctx)
	s := &guardedStreams{grant: grant, detach: detach}
	if client.Stdin != nil {
		s.Stdin = io.TeeReader(client.Stdin, countingWriter{io.Discard, &s.in})
	}
	stdout := countingWriter{client.Stdout, &s.out}
	s.stdout = newMaskedStream(grant.outputMasker(), stdout)
	s.stderr = newMaskedStream(grant.outputMasker(), countingWriter{client.Stderr, &s.err})
	s.Stdout, s.Stderr = s.stdout, s.stderr
	switch grant.request.plan.Output {
	case Exact:
		inspected := grant.Inspect(stdout)
		s.Stdout, s.exact = inspected, inspected
	case ExactFiles, MaskedFiles:
		s.Stdout = stdout
	}
	return s
}

// closeExact releases the end of an exact copy, for which the owner may have to be asked.
func (s *guardedStreams) closeExact() error {
	if s.exact == nil {
		return nil
	}
	return s.exact.Close()
}

// finish stops the streams, and adds to the result what the masker held back and what it did.
func (s *guardedStreams) finish(access context.Context, result Result) Result {
	s.detach()
	whole, timedOut := result.Err == nil, fault.KindOf(result.Err) == fault.Timeout
	stdout, outErr := s.stdout.finish(whole, timedOut)
	stderr, errErr := s.stderr.finish(whole, timedOut)
	if err := cmp.Or(outErr, errErr, context.Cause(access)); err == nil {
		result.Stdout, result.Stderr = stdout, stderr
	} else if whole && (len(stdout)+len(stderr) > 0 || outErr != nil || errErr != nil) {
		result.Err = CutOff(err, true)
	}

	result.Masked = s.stdout.masker.Masks() + s.stderr.masker.Masks() + int(s.grant.masks.Load())
	damaged := s.stdout.masker.Damaged()
	if damaged == "" && s.grant.request.caller.ToFile && s.stdout.masker.Masks() > 0 {
		damaged = "going to a file"
	}
	if damaged != "" && result.Err == nil {
		result.Err = fault.WithHint(fault.RanYes.Wrap(fault.Inexact.Errorf(
			"the command exited with %d, but its output is %s and has masks in it, so do not keep it as a copy", result.Status, damaged)),
			"leave a copy on the server, or ask for an exact one with cofre-ssh -o FILE")
	}
	return result
}

func (s *guardedStreams) outcome(result Result) audit.Outcome {
	return audit.Outcome{
		Status: result.Status, Masked: result.Masked,
		Stdin: s.in.Load(), Stdout: s.out.Load() + int64(len(result.Stdout)), Stderr: s.err.Load() + int64(len(result.Stderr)),
	}
}

type countingWriter struct {
	to    io.Writer
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.count.Add(int64(n))
	return n, err
}

// A maskedStream is one output of an action. An action that was cut off may still write to it after finish.
type maskedStream struct {
	mu        sync.Mutex
	masker    *mask.Writer
	to        struct{ io.Writer } // finish redirects it
	lastWrite time.Time
	stopped   bool
}

func newMaskedStream(m mask.Masker, to io.Writer) *maskedStream {
	s := new(maskedStream)
	s.to.Writer, s.masker = to, m.NewWriter(&s.to)
	return s
}

func (s *maskedStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return 0, io.ErrClosedPipe
	}
	n, err := s.masker.Write(p)
	s.lastWrite, s.stopped = time.Now(), err != nil
	return n, err
}

// finish returns what the masker held back, if the stream is whole or ends in a prompt that timed out.
func (s *maskedStream) finish(whole, timedOut bool) (_ []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rest bytes.Buffer
	if !s.stopped && (whole || timedOut && time.Since(s.lastWrite) > promptDelay) {
		s.to.Writer = &rest
		err = s.masker.Close()
	}
	s.stopped = true
	return rest.Bytes(), err
}
