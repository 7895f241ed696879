package leak

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"cofre/mask"
)

const (
	// segmentSize is how much of a plain file one worker takes.
	segmentSize = 16 << 20
	// maxZstdWindow is what zstd itself accepts unasked.
	maxZstdWindow = 128 << 20
	headSize      = 16
)

// A format is what a file's first bytes say that it is.
type format int

const (
	plain format = iota
	zstandard
	gzipped
	sqlite
	sqliteLog
)

func formatOf(head []byte) format {
	has := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case has("\x28\xb5\x2f\xfd"), len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		return zstandard
	case has("\x1f\x8b\x08"):
		return gzipped
	case has("SQLite format 3\x00"):
		return sqlite
	case has("\x37\x7f\x06\x82"), has("\x37\x7f\x06\x83"), has("\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"):
		return sqliteLog
	}
	return plain
}

func (f format) unpack(stream io.Reader) (io.ReadCloser, error) {
	switch f {
	case zstandard:
		decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case gzipped:
		return gzip.NewReader(stream)
	}
	return io.NopCloser(stream), nil
}

// open does not wait, should a FIFO have taken the file's place.
func open(path string) (*os.File, format, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, plain, err
	}
	head := make([]byte, headSize)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, plain, errors.Join(err, file.Close())
	}
	return file, formatOf(head[:n]), nil
}

// tallyStream reads a stream to its end, and unpacks it if it is compressed.
func (s *Scanner) tallyStream(ctx context.Context, stream io.Reader) (t tally, err error) {
	buffered := bufio.NewReaderSize(stream, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return t, err
	}
	content, err := formatOf(head).unpack(buffered)
	if err != nil {
		return t, err
	}
	defer content.Close()
	err = s.slide(ctx, content, 0, math.MaxInt64, func(w window) error {
		s.count(&t, w)
		return nil
	})
	return t, err
}

// file has the workers read a file: a large plain one in segments, any other whole.
func (r *run) file(src *source) {
	if src.info.Size() > segmentSize {
		if file, kind, err := open(src.path); err == nil && kind == plain {
			r.segments(src, file)
			return
		} else if err == nil {
			_ = file.Close() // it was only read
		}
	}
	r.start(src.path, func() error {
		file, kind, err := open(src.path)
		if err != nil {
			return err
		}
		defer file.Close()
		place := Finding{Kind: InFile, Path: src.path, source: src}
		t, err := r.tallyStream(r.ctx, io.TeeReader(file, r.progress))
		if kind == sqlite || kind == sqliteLog {
			place.Kind = InDatabase
		}
		if kind == sqlite && err == nil {
			err = r.seams(file, &t)
		}
		r.found(place, t)
		return err
	})
}

func (r *run) segments(src *source, file *os.File) {
	tallies := make([]tally, (src.info.Size()+segmentSize-1)/segmentSize)
	var done atomic.Int64
	for i := range tallies {
		r.start(src.path, func() error {
			start, limit := int64(i)*segmentSize, int64(segmentSize)
			if i == len(tallies)-1 {
				limit = math.MaxInt64 // the file may have grown
			}
			behind := min(start, mask.FindBehind)
			err := r.slide(r.ctx, io.NewSectionReader(file, start-behind, math.MaxInt64-start), int(behind), limit, func(w window) error {
				r.count(&tallies[i], w)
				_, err := r.progress.Write(w.text[w.from:w.to])
				return err
			})
			if done.Add(1) < int64(len(tallies)) {
				return err
			}
			var whole tally
			for _, t := range tallies {
				whole.extend(t)
			}
			r.found(Finding{Kind: InFile, Path: src.path, source: src}, whole)
			return errors.Join(err, file.Close())
		})
	}
}
