package client

import "golang.org/x/sys/unix"

// widen fails, at no harm, if fd is no pipe or the user's budget is spent.
func widen(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe) }
