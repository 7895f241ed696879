package client

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cofre/internal/fault"
)

// In `cofre-ssh a "tar c www" | cofre-ssh b "cat >f"`, output that cofre withholds or cuts off
// would look complete to the second client, and replace f. So a client that fails stamps its
// pipe: it sets the modification time, which both ends see, to its exit status in seconds.
// Other readers notice nothing. Only Linux keeps the stamp.

// stampedKinds are the failures that a stamp passes on.
var stampedKinds = []fault.Kind{
	fault.Failed, fault.Usage, fault.Timeout, fault.Interrupted, fault.Inexact, fault.Waiting, fault.Refused, fault.NoEntry, fault.Locked, fault.Connection,
}

// MarkPipeFailed tells a client that reads this process's stdout that the output is incomplete.
// It does nothing if err is nil. It must follow the last write, which may reset the stamp.
func MarkPipeFailed(err error) {
	if err == nil {
		return
	}
	if info, statErr := os.Stdout.Stat(); statErr == nil && info.Mode().Type() == fs.ModeNamedPipe {
		stamp := unix.Timeval{Sec: int64(fault.Status(err))}
		_ = unix.Futimes(int(os.Stdout.Fd()), []unix.Timeval{stamp, stamp})
	}
}

// upstreamFailure returns the failure that input is stamped with, or nil.
func upstreamFailure(input io.Reader) error {
	if shared, ok := input.(*sharedReader); ok {
		input = shared.shared.source
	}
	pipe, _ := input.(*os.File)
	info, _ := pipe.Stat() // nil if input is no file
	if info == nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil
	}
	for _, kind := range stampedKinds {
		if err := kind.New("the cofre command before the pipe failed", "its message says what to do"); int64(fault.Status(err)) == info.ModTime().Unix() {
			return err
		}
	}
	return nil
}
