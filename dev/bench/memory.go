package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// memory reads the daemon's peak RSS while output comes faster than it is taken.
func memory(b *bench) []row {
	const (
		size    = 1000 * megabyte
		stall   = 2 * time.Second
		perByte = time.Second / (100 * megabyte)
		limit   = 50 // MB
	)
	b.resetPeak()

	start := time.Now().Add(stall)
	b.download(b.cofreSSH(b.near), size, func(received int) {
		time.Sleep(time.Until(start.Add(time.Duration(received) * perByte)))
	})

	peak := b.megabytes(b.daemon, "VmHWM")
	return []row{{
		what:   "daemon's peak RSS, 1 GB to a slow reader",
		ours:   fmt.Sprintf("%.1f MB", peak),
		target: fmt.Sprintf("under %d MB", limit),
		met:    peak < limit,
	}}
}

// megabytes reads one of a process's sizes.
func (b *bench) megabytes(pid int, name string) float64 {
	return float64(b.statusField(fmt.Sprintf("/proc/%d/status", pid), name)) * 1024 / megabyte
}

// wakeUps counts how often a process's threads go back to sleep.
func (b *bench) wakeUps(pid int, within time.Duration) int {
	sleeps := func() (total int) {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		b.check(err)
		for _, thread := range threads {
			total += b.statusField(thread, "voluntary_ctxt_switches")
		}
		return total
	}
	before := sleeps()
	time.Sleep(within)
	return sleeps() - before
}

func (b *bench) statusField(file, name string) (value int) {
	status, err := os.ReadFile(file)
	b.check(err)
	_, field, _ := strings.Cut(string(status), "\n"+name+":")
	_, err = fmt.Sscan(field, &value)
	b.check(err)
	return value
}
