package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	followInterval = 200 * time.Millisecond
	readSize       = 256 << 10
)

// A Reader goes through the log, oldest record first.
type Reader struct {
	Path string
	// Since leaves out the records before it.
	Since time.Time
	// Each gets a record, and its line as it was written, which is valid only during the call. Torn lines are passed over.
	Each func(record Record, line []byte)
	// CaughtUp is called at the end of the log; with Follow, each time.
	CaughtUp func()
	Follow   bool
}

// Read returns at the end of the log or, with Follow, when ctx ends.
func (r Reader) Read(ctx context.Context) error {
	for n := keptFiles; n > 0; n-- {
		if err := r.readFile(ctx, rotated(r.Path, n), false); err != nil {
			return err
		}
	}
	for {
		err := r.readFile(ctx, r.Path, r.Follow)
		if r.CaughtUp(); err != nil || !r.Follow || !pause(ctx) {
			return err
		}
	}
}

// readFile, if it follows, goes on until another file has the path.
func (r Reader) readFile(ctx context.Context, path string, follow bool) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, readSize)
	for line := []byte(nil); ; {
		more, err := lines.ReadSlice('\n')
		switch line = append(line, more...); {
		case err == nil:
			r.take(line)
			line = line[:0]
		case errors.Is(err, bufio.ErrBufferFull):
		case !errors.Is(err, io.EOF):
			return err
		case !follow:
			return nil
		default:
			r.CaughtUp()
			follow = pause(ctx) && isAt(file, path) // if not, one more round takes its last lines
		}
	}
}

// take decodes a line unless it starts with a time before Since. Every line is
// looked at, because the times are out of order if the clock was ever set back.
func (r Reader) take(line []byte) {
	if written, ok := leadingTime(line); ok && written.Before(r.Since) {
		return
	}
	var record Record
	if json.Unmarshal(line, &record) == nil && !record.Time.Before(r.Since) {
		r.Each(record, line)
	}
}

// leadingTime reads the time where Write puts it, at a small part of the cost of decoding the line.
func leadingTime(line []byte) (written time.Time, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(`{"time":"`))
	end := bytes.IndexByte(rest, '"')
	ok = ok && end >= 0 && written.UnmarshalText(rest[:end]) == nil
	return written, ok
}

func isAt(file *os.File, path string) bool {
	open, _ := file.Stat()
	named, _ := os.Stat(path)
	return os.SameFile(open, named)
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(followInterval):
		return true
	}
}
