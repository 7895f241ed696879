package client

import "os"

// widePipe is the most that Linux lets a user give a pipe, by default.
const widePipe = 1 << 20

// A wideningFile enlarges its pipe, if it is one, so that the writer and the reader wake each other less often.
// It waits for a large output, because all of a user's pipes share one budget.
type wideningFile struct {
	file    *os.File
	written int64
}

func (w *wideningFile) Write(p []byte) (int, error) {
	before := w.written
	if w.written += int64(len(p)); before < 4*widePipe && w.written >= 4*widePipe {
		if raw, err := w.file.SyscallConn(); err == nil {
			_ = raw.Control(widen)
		}
	}
	return w.file.Write(p)
}
