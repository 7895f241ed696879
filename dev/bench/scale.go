package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

// scale measures daemons whose vault files differ only in size. Their key derivation is next to nothing.
func scale(b *bench) []row {
	small, medium, large := b.startWith(10), b.startWith(100), b.startWith(10_000)
	unlock := inTurn(3,
		func() time.Duration {
			large.Lock()
			start := time.Now()
			large.Unlock()
			return time.Since(start)
		},
		func() time.Duration {
			cmd := large.Command("keepassxc-cli", "ls", "-q", large.file, "cofre")
			cmd.Stdin = strings.NewReader(large.Master + "\n")
			return b.time(cmd)
		})
	first := inTurn(5, b.firstCommand(large.Cofre), b.firstCommand(small.Cofre))
	warm := inTurn(51, b.rested(b.near, cofreSSH(large.Cofre, b.near)), b.rested(b.near, cofreSSH(small.Cofre, b.near)))

	wakeUps := b.wakeUps(medium.daemon, 10*time.Second)
	b.time(cofreSSH(medium.Cofre, b.near)("true"))
	time.Sleep(time.Second)
	keptAlive := b.wakeUps(medium.daemon, 10*time.Second)
	idle := b.megabytes(medium.daemon, "VmRSS")
	return []row{
		race("unlock, 10,000 entries", "keepassxc-cli ls", unlock[0], unlock[1], milliseconds),
		race("first `true` after that, loopback", "cofre with 10", first[0], first[1], milliseconds).atLeast(0.8),
		race("`true`, loopback, 10,000 entries", "cofre with 10", warm[0], warm[1], milliseconds).atLeast(0.91),
		underMB("idle daemon's RSS, 100 entries", idle, 25),
		{what: "its wake-ups in 10 s, with no connection open", ours: fmt.Sprint(wakeUps), target: "0", met: wakeUps == 0},
		{what: "its wake-ups in 10 s, over all threads, for two keepalives", ours: fmt.Sprint(keptAlive)},
	}
}

// firstCommand times the command that comes right after an unlock.
func (b *bench) firstCommand(cofre *testrig.Cofre) trial {
	return func() time.Duration {
		cofre.Reopen()
		return b.time(cofreSSH(cofre, b.near)("true"))
	}
}

type sized struct {
	*testrig.Cofre
	file   string
	daemon int
}

func (b *bench) startWith(entries int) sized {
	s := sized{Cofre: testrig.Install(b.ctx, b.t)}
	s.file = filepath.Join(s.Dir, ".local/share/cofre/cofre.kdbx")
	b.check(os.MkdirAll(filepath.Dir(s.file), 0o700))
	b.check(kdbxtest.Write(s.file, kdbxtest.Vault{Password: s.Master, Entries: b.entries(entries)}))
	s.daemon = s.StartDaemon()
	s.Unlock()
	return s
}

// entries are the near server, and others that are never dialled.
func (b *bench) entries(count int) []kdbxtest.Entry {
	entries := []kdbxtest.Entry{{Title: b.near.name, URL: b.near.addr, UserName: b.server.User.Name, Password: b.server.User.Password}}
	for i := range count - 1 {
		name := fmt.Sprint("server-", i)
		entries = append(entries, kdbxtest.Entry{Title: name, URL: name + ".invalid", UserName: "deploy", Password: rand.Text()})
	}
	return entries
}
