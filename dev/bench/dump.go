package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// dumpMemory reads the daemon's peak RSS while a large dump with password hashes goes through it.
func dumpMemory(b *bench) []row {
	const (
		size   = 5000 * megabyte
		limit  = 60 // MB
		header = "-- MySQL dump 10.13\n"
		user   = `(1,"ana@example.com","$2y$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWy"),`
	)
	// The hashes start after more than cofre holds back, as when the users' table comes last.
	posts := "INSERT INTO posts VALUES " + strings.Repeat(`(1,"A post about nothing much"),`, 100)
	line := fmt.Sprintf("printf %%s '%s'; yes '%s' | head -c %d; yes '%s' | head -c %d",
		header, posts, 100*megabyte, "INSERT INTO users VALUES "+strings.Repeat(user, 100), size-100*megabyte-len(header))

	measure := func(entry, how string) row {
		b.resetPeak()
		cmd, out := b.cofre.Command("cofre-ssh", entry, line), &counter{progress: func(int) {}}
		cmd.Stdout = out
		took := b.time(cmd)
		if out.total != size {
			b.t.Fatalf("got %d bytes of the dump, want %d", out.total, size)
		}
		peak := b.megabytes(b.daemon, "VmHWM")
		return row{
			what:   "daemon's peak RSS, a 5 GB dump " + how,
			ours:   fmt.Sprintf("%.1f MB, at %.0f MB/s", peak, size/megabyte/took.Seconds()),
			target: fmt.Sprintf("under %d MB", limit),
			met:    peak < limit,
		}
	}

	b.addFreeDownloads("dumps", b.near)
	free := measure("dumps", "with download = yes")

	waiting := b.cofre.Command("cofre-ssh", b.near.name, line)
	said, _ := waiting.CombinedOutput() // it fails, for lack of approval
	id := regexp.MustCompile(`cofre approve (\w+)`).FindSubmatch(said)
	if id == nil {
		b.t.Fatalf("the dump did not wait for approval: %.500s", said)
	}
	b.check(b.cofre.Owner("approve", string(id[1])).Run())
	return []row{measure(b.near.name, "with approval"), free}
}

// resetPeak forgets the daemon's peak RSS, which is otherwise the key derivation's, at unlock.
func (b *bench) resetPeak() {
	b.check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", b.daemon), []byte("5"), 0))
}
