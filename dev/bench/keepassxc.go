package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

const (
	manyEntries = 1000
	cutLimit    = 250 * time.Millisecond
)

// keepassxc measures a second daemon, with no config, whose vault is the real
// KeePassXC. A lock costs KeePassXC more as the vault grows.
func keepassxc(b *bench) []row {
	cofre := testrig.Install(b.ctx, b.t)
	bus := testrig.StartBus(b.t, cofre.Home)
	few := b.startService(cofre, bus, 10)
	cofre.StartDaemon()
	rows := append([]row{few.warm()}, few.cuts()...)
	few.keepassxc.Quit()

	many := b.startService(cofre, bus, manyEntries)
	rows = slices.Concat(rows, []row{many.warm()}, many.listings(), many.cuts())
	many.keepassxc.Quit()

	took := inTurn(7, b.untilCut(b.cofreSSH(b.near), b.cofre.Lock, b.cofre.Unlock))
	return append(rows, under("`cofre lock` to the client's exit, .kdbx", took[0], cutLimit))
}

// service is a KeePassXC with one database, and the cofre that uses it.
type service struct {
	b         *bench
	cofre     *testrig.Cofre
	keepassxc *testrig.KeePassXC
	file      string
	entries   int
}

func (b *bench) startService(cofre *testrig.Cofre, bus *testrig.Bus, entries int) *service {
	vault := kdbxtest.Vault{Password: rand.Text(), Exposed: "cofre", Entries: b.entries(entries)}
	s := &service{b: b, cofre: cofre, file: filepath.Join(cofre.Dir, "vault.kdbx"), entries: entries}
	b.check(kdbxtest.Write(s.file, vault))
	s.keepassxc = testrig.StartKeePassXC(b.t, bus, testrig.KeePassXCOptions{}, vault.Password, s.file)
	return s
}

func (s *service) what(text string) string {
	return fmt.Sprintf("%s, KeePassXC with %d entries", text, s.entries)
}

func (s *service) client() client { return cofreSSH(s.cofre, s.b.near) }

func (s *service) warm() row {
	const margin = time.Millisecond
	b := s.b
	took := inTurn(101, b.rested(b.near, s.client()), b.rested(b.near, b.cofreSSH(b.near)))
	r := race(s.what("`true`"), "cofre, .kdbx", took[0], took[1], milliseconds)
	r.target, r.met = "within "+milliseconds(margin), took[0]-took[1] <= margin
	return r
}

// cuts tells the first lock from a later one: KeePassXC repeats its signals more
// with each, and answers nothing until it has sent them all.
func (s *service) cuts() []row {
	const earlierLocks = 9
	s.keepassxc.Start()
	cut := s.b.untilCut(s.client(), s.keepassxc.Lock, s.keepassxc.Start)
	first := inTurn(5, cut)[0]
	for range earlierLocks {
		s.relock()
	}
	return []row{
		under(s.what("first lock to the client's exit"), first, cutLimit),
		{what: s.what("tenth lock to the client's exit"), ours: milliseconds(cut())},
	}
}

// relock lets the daemon take in the lock before the unlock, as any person's pause does.
func (s *service) relock() {
	s.keepassxc.Lock()
	testrig.Eventually(s.b.t, "the daemon sees the lock", func() bool { return s.cofre.Command("cofre-lista").Run() != nil })
	s.keepassxc.Unlock(s.file)
}

func (s *service) listings() []row {
	const limit = 100 * time.Millisecond
	list := func() time.Duration {
		var titles bytes.Buffer
		cmd := s.cofre.Command("cofre-lista")
		cmd.Stdout = &titles
		took := s.b.time(cmd)
		if got := bytes.Count(titles.Bytes(), []byte("\n")); got != s.entries {
			s.b.t.Fatalf("listed %d entries, want %d", got, s.entries)
		}
		return took
	}
	first := func() time.Duration {
		s.relock()
		return list()
	}
	took := inTurn(5, first, list)
	return []row{
		under(s.what("first `cofre-lista` after unlock"), took[0], limit),
		under(s.what("later `cofre-lista`"), took[1], limit),
	}
}

// untilCut times a running command's client, from just before lock to its exit.
func (b *bench) untilCut(c client, lock, unlock func()) trial {
	return func() time.Duration {
		cmd := c("echo; sleep 60")
		stdout, err := cmd.StdoutPipe()
		b.check(err)
		b.check(cmd.Start())
		_, err = io.ReadFull(stdout, make([]byte, 1))
		b.check(err)

		exited := make(chan time.Time, 1)
		go func() { // the client may be gone before lock returns
			_ = cmd.Wait() // its status is checked below
			exited <- time.Now()
		}()
		start := time.Now()
		lock()
		took := (<-exited).Sub(start)
		if status := cmd.ProcessState.ExitCode(); status != 255 {
			b.t.Fatalf("%v: status %d after a lock", cmd, status)
		}
		unlock()
		return took
	}
}
