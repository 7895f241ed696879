package kdbx

import (
	"time"

	"golang.org/x/sys/unix"
)

// timestampTick is the coarsest resolution of file times, which is FAT's.
const timestampTick = 2 * time.Second

// A stamp detects changes to a file without reading it. The zero stamp means unknown.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

// stampOf returns a file's stamp. It is zero for a file written just now, because a second
// write within the same tick would go unnoticed.
func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || time.Since(time.Unix(stat.Ctim.Unix())).Abs() < timestampTick {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}
}

func (s stamp) matches(other stamp) bool { return s != stamp{} && s == other }
