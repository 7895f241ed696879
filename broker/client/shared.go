package client

import (
	"io"
	"sync"
	"sync/atomic"

	"cofre/broker/wire"
	"cofre/internal/spool"
)

// A SharedInput gives one stdin to several commands. It reads no further than the fastest of them asks.
type SharedInput struct {
	kind  wire.Source
	kept  spool.Spool
	ended atomic.Pointer[error] // with io.EOF or a failure

	reading sync.Mutex // held while source is read, which may block
	source  io.Reader
}

// ShareInput returns a SharedInput, which must be closed. The input may be nil.
func ShareInput(input io.Reader) *SharedInput {
	return &SharedInput{kind: sourceOf(input), source: input}
}

// NewReader returns a reader of the whole input, or nil if there is none.
func (s *SharedInput) NewReader() io.Reader {
	if s.kind == "" || s.kind == wire.File { // each request reads a file from its start anyway
		return s.source
	}
	return &sharedReader{shared: s}
}

// Close frees what was kept.
func (s *SharedInput) Close() { s.kept.Close() }

// extend reads more of the source, unless another reader has already got past offset.
func (s *SharedInput) extend(offset int64) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.kept.Size() > offset || s.ended.Load() != nil {
		return
	}
	chunk := make([]byte, wire.MaxStdin)
	n, err := s.source.Read(chunk)
	if _, keepErr := s.kept.Write(chunk[:n]); keepErr != nil {
		err = keepErr
	}
	if err != nil {
		s.ended.Store(&err)
	}
}

type sharedReader struct {
	shared *SharedInput
	offset int64
}

func (r *sharedReader) Read(p []byte) (int, error) {
	for {
		ended := r.shared.ended.Load()
		if left := r.shared.kept.Size() - r.offset; left > 0 {
			n, err := r.shared.kept.ReadAt(p[:min(int64(len(p)), left)], r.offset)
			r.offset += int64(n)
			return n, err
		}
		if ended != nil {
			return 0, *ended
		}
		r.shared.extend(r.offset)
	}
}
