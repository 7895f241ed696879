package leak

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hasWriter asks for a read lease, which the kernel refuses while the file is open for writing.
func hasWriter(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing ends it too
	}
	return errors.Is(err, unix.EAGAIN)
}
