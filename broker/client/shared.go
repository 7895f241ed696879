package client

import (
	"context"
	"io"
	"os"
	"sync"

	"cofre/broker/wire"
)

// A SharedInput gives one stdin to several commands. It reads no further than
// the fastest of them asks, and keeps what it has read in an unlinked file.
type SharedInput struct {
	spool *os.File

	reading sync.Mutex // held while source is read, which may block
	source  io.Reader

	mu   sync.Mutex
	size int64
	err  error // of source; io.EOF at its end
}

// ShareInput checks the start of an input for masks, as Run would, and shares it.
func ShareInput(ctx context.Context, input io.Reader) (*SharedInput, error) {
	input, err := checkInput(ctx, input)
	if err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp("", "cofre-stdin-")
	if err == nil {
		err = os.Remove(spool.Name())
	}
	if err != nil {
		return nil, inputError(err)
	}
	return &SharedInput{spool: spool, source: input}, nil
}

// NewReader returns a reader of the whole input.
func (s *SharedInput) NewReader() io.Reader { return &sharedReader{input: s} }

// Close frees the file.
func (s *SharedInput) Close() error { return s.spool.Close() }

func (s *SharedInput) progress() (size int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size, s.err
}

// extend reads more of the source, unless another reader has already got past offset.
func (s *SharedInput) extend(offset int64) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if size, err := s.progress(); size > offset || err != nil {
		return
	}
	chunk := make([]byte, wire.MaxStdin)
	n, err := s.source.Read(chunk)
	if _, writeErr := s.spool.Write(chunk[:n]); writeErr != nil {
		n, err = 0, writeErr
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size, s.err = s.size+int64(n), err
}

type sharedReader struct {
	input  *SharedInput
	offset int64
}

func (r *sharedReader) Read(p []byte) (int, error) {
	for {
		size, err := r.input.progress()
		if r.offset < size {
			n, err := r.input.spool.ReadAt(p[:min(int64(len(p)), size-r.offset)], r.offset)
			r.offset += int64(n)
			return n, err
		}
		if err != nil {
			return 0, err
		}
		r.input.extend(r.offset)
	}
}
