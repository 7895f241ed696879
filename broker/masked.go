package broker

import (
	"bytes"
	"io"
	"sync"
	"time"

	"cofre/mask"
)

// settled is how long a stream must have been quiet for its unfinished line to
// be a prompt, rather than the first half of something that was cut.
const settled = 200 * time.Millisecond

// A maskedStream is one output of a command. SSH may still write to it after
// the command was cut, which finish puts an end to.
type maskedStream struct {
	mu      sync.Mutex
	masking *mask.Writer
	to      io.Writer
	written time.Time
	stopped bool
}

func newMaskedStream(m mask.Masker, to io.Writer) *maskedStream {
	s := &maskedStream{to: to}
	s.masking = m.NewWriter(writerFunc(func(p []byte) (int, error) { return s.to.Write(p) }))
	return s
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s *maskedStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return 0, io.ErrClosedPipe
	}
	n, err := s.masking.Write(p)
	s.written, s.stopped = time.Now(), err != nil
	return n, err
}

// finish returns what was held back, if the stream is whole, or timed out after it had gone quiet.
func (s *maskedStream) finish(whole, timedOut bool) (_ []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rest bytes.Buffer
	if !s.stopped && (whole || timedOut && time.Since(s.written) > settled) {
		s.to = &rest
		err = s.masking.Close()
	}
	s.stopped = true
	return rest.Bytes(), err
}
