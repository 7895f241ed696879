package client

import (
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyALargeOutputWidensThePipe(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	defer to.Close()
	go func() { _, _ = io.Copy(io.Discard, from) }()
	out := &wideningFile{file: to}
	sizeAfter := func(bytes int) int {
		if _, err := out.Write(make([]byte, bytes)); err != nil {
			t.Fatal(err)
		}
		size, _ := unix.FcntlInt(to.Fd(), unix.F_GETPIPE_SZ, 0)
		return size
	}
	if small, large := sizeAfter(widePipe), sizeAfter(4*widePipe); small >= widePipe || large != widePipe {
		t.Errorf("the pipe held %d bytes, then %d", small, large)
	}
}
