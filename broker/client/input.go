package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/mask/mark"
)

// A pipe is read ahead to its end, or as far as these allow.
const (
	aheadSize    = 1 << 20
	aheadSilence = 200 * time.Millisecond
	aheadTime    = 5 * time.Second
)

// checkInput looks for a mask before the command starts, since `cat > file`
// would have emptied the file by the time that the daemon saw it. It returns
// the input, whole, and never waits on a socket or a terminal.
func checkInput(ctx context.Context, input io.Reader) (io.Reader, error) {
	var ahead io.Reader
	switch in := input.(type) {
	case *os.File:
		info, err := in.Stat()
		switch {
		case err != nil:
			return nil, inputError(err)
		case info.Mode().IsRegular():
			offset, _ := in.Seek(0, io.SeekCurrent)
			ahead = io.NewSectionReader(in, offset, math.MaxInt64-offset)
		case info.Mode().Type() == fs.ModeNamedPipe:
			start, err := readAhead(ctx, in)
			if err != nil {
				return nil, inputError(err)
			}
			ahead, input = bytes.NewReader(start), io.MultiReader(bytes.NewReader(start), in)
		}
	case io.ReaderAt:
		ahead = io.NewSectionReader(in, 0, math.MaxInt64)
	}
	if ahead == nil {
		return input, nil
	}
	if _, err := io.Copy(io.Discard, mark.Guard(ahead)); err != nil {
		return nil, inputError(err)
	}
	return input, nil
}

// HasInput reports whether a file or a pipe has bytes to give. It may use some up.
func HasInput(ctx context.Context, in *os.File) bool {
	switch info, err := in.Stat(); {
	case err != nil:
	case info.Mode().IsRegular():
		offset, _ := in.Seek(0, io.SeekCurrent)
		return offset < info.Size()
	case info.Mode().Type() == fs.ModeNamedPipe:
		start, _ := readAhead(ctx, in)
		return len(start) > 0
	}
	return false
}

func readAhead(ctx context.Context, pipe *os.File) ([]byte, error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil, err
	}
	var start []byte
	chunk := make([]byte, wire.MaxStdin)
	for deadline := time.Now().Add(aheadTime); ctx.Err() == nil && len(start) < aheadSize && time.Now().Before(deadline); {
		var ready int
		_ = raw.Control(func(fd uintptr) {
			ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(aheadSilence.Milliseconds()))
		})
		if ready < 0 { // a signal
			continue
		} else if ready == 0 {
			break
		}
		n, err := pipe.Read(chunk)
		if start = append(start, chunk[:n]...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return start, nil
}

func inputError(err error) error {
	if errors.Is(err, mark.ErrFound) {
		return fault.Refused.Errorf("the command did not run: its input %w", err)
	}
	return fault.Usage.Errorf("the command did not run: cannot read stdin: %w", err)
}
