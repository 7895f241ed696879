package client

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cofre/internal/fault"
)

// In `cofre-ssh a "tar c www" | cofre-ssh b "cat >f"`, output that cofre withholds
// would reach the second client as empty input, and empty f. So a client that fails
// stamps its pipe: it sets the modification time, which both ends see, to its exit
// status in seconds. Other readers notice nothing. Only Linux keeps the stamp.

// stampedKinds are the failures that a stamp passes on.
var stampedKinds = []fault.Kind{fault.Timeout, fault.Inexact, fault.Waiting, fault.Refused, fault.NoEntry, fault.Locked, fault.Connection}

const stampedCause = "the cofre command before the pipe failed, and gave no input"

// stampPipe tells whoever reads from out that the request failed with err.
func stampPipe(out *os.File, err error) {
	if info, statErr := out.Stat(); err != nil && statErr == nil && info.Mode().Type() == fs.ModeNamedPipe {
		stamp := unix.Timeval{Sec: int64(fault.Status(err))}
		_ = unix.Futimes(int(out.Fd()), []unix.Timeval{stamp, stamp})
	}
}

// stampOf returns the failure that input is stamped with, or nil.
func stampOf(input io.Reader) error {
	if shared, ok := input.(*sharedReader); ok {
		input = shared.shared.source
	}
	pipe, _ := input.(*os.File)
	info, _ := pipe.Stat() // nil if input is no file
	if info == nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil
	}
	for _, kind := range stampedKinds {
		if err := kind.New(stampedCause, "its message says what to do"); int64(fault.Status(err)) == info.ModTime().Unix() {
			return err
		}
	}
	return nil
}
