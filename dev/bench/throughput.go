package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const megabyte = 1_000_000

// throughput times a large output into a pipe. OpenSSH's default cipher is not
// its fastest, so it runs with both.
func throughput(b *bench) []row {
	const size = 500 * megabyte
	download := func(c client) trial {
		return func() time.Duration { return b.download(c, size, func(int) {}) }
	}
	ours := b.startWith(100)
	took := inTurn(9,
		download(cofreSSH(ours.Cofre, b.near)),
		download(b.controlMaster(b.near)),
		download(b.controlMaster(b.near, "-c", "aes128-gcm@openssh.com")))

	rate := func(d time.Duration) string { return fmt.Sprintf("%.0f MB/s", size/megabyte/d.Seconds()) }
	const what = "500 MB of logs, loopback"
	return []row{
		race(what, "ControlMaster", took[0], took[1], rate).atLeast(0.85),
		race(what, "ControlMaster, AES-GCM", took[0], took[2], rate),
		underMB("daemon's peak RSS for that", b.megabytes(ours.daemon, "VmHWM"), 60),
	}
}

// download times size bytes of logs, and calls progress with the count so far.
func (b *bench) download(c client, size int, progress func(received int)) time.Duration {
	out := &counter{progress: progress}
	const fileSize = 20 * megabyte
	file := filepath.Join(b.server.Dir, "mixed.log")
	if _, err := os.Stat(file); err != nil {
		b.check(errors.Join(os.WriteFile(file, logs(rand.New(rand.NewPCG(3, 3)), fileSize)[:fileSize], 0o644), os.Chmod(file, 0o644)))
	}
	cmd := c("cat " + strings.Repeat(file+" ", size/fileSize))
	cmd.Stdout = out
	took := b.time(cmd)
	if out.total != size {
		b.t.Fatalf("%v: got %d bytes, want %d", cmd, out.total, size)
	}
	return took
}

type counter struct {
	total    int
	progress func(int)
}

func (c *counter) Write(p []byte) (int, error) {
	c.total += len(p)
	c.progress(c.total)
	return len(p), nil
}
