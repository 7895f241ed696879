package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// copies times cofre cp beside scp over a ControlMaster, both ways, on the far route.
func copies(b *bench) []row {
	const (
		largeSize = 160 * megabyte
		smallSize = 4000
		treeFiles = 1000
		// scp takes several round trips for each file, and so minutes for them all.
		scpFiles = 20
	)
	local, remote := filepath.Join(b.cofre.Dir, "copies"), filepath.Join(b.server.Dir, "copies")
	random := rand.NewChaCha8([32]byte{})
	create := func(name string, size int) {
		content := make([]byte, size)
		_, _ = random.Read(content) // it never fails
		b.check(os.MkdirAll(filepath.Dir(filepath.Join(local, name)), 0o755))
		b.check(os.WriteFile(filepath.Join(local, name), content, 0o644))
	}
	create("large", largeSize)
	create("small", smallSize)
	for i := range treeFiles {
		create(fmt.Sprint("tree/", i), smallSize)
		if i < scpFiles {
			create(fmt.Sprint("sample/", i), smallSize)
		}
	}
	b.check(b.cofreSSH(b.far)("mkdir " + remote).Run())
	defer os.RemoveAll(local)
	defer os.RemoveAll(remote)

	cofre := copier{b, local, remote, b.far.name, func(from, to string) *exec.Cmd { return b.cofre.Command("cofre", "cp", "-r", from, to) }}
	scp := b.scp(local, remote)
	rate := func(d time.Duration) string { return fmt.Sprintf("%.0f MB/s", largeSize/megabyte/d.Seconds()) }
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

	var rows []row
	for _, way := range []struct {
		name string
		copy func(copier, string) trial
	}{{"up", copier.upload}, {"down", copier.download}} {
		what := func(files string) string { return fmt.Sprintf("%s %s, %s", files, way.name, b.far.name) }
		// scp waits on its window, so one run tells all.
		large, scpLarge := inTurn(3, way.copy(cofre, "large"))[0], way.copy(scp, "large")()
		small := inTurn(1, way.copy(cofre, "small"), way.copy(scp, "small"))
		tree, sample := way.copy(cofre, "tree")(), way.copy(scp, "sample")()
		// What scp takes to start is not multiplied.
		scaled := small[1] + (sample-small[1])*(treeFiles-1)/(scpFiles-1)
		rows = append(rows,
			race(what("a 160 MB file"), "scp, ControlMaster", large, scpLarge, rate).atLeast(2.4),
			race(what("a 4 kB file"), "scp, ControlMaster", small[0], small[1], milliseconds),
			race(what("1,000 files of 4 kB"), "scp -r, scaled from "+strconv.Itoa(scpFiles), tree, scaled, seconds).atLeast(5))
	}
	return rows
}

// A copier is a program that copies between two folders, with host:path for the far one.
type copier struct {
	*bench
	local, remote, host string
	command             func(from, to string) *exec.Cmd
}

// scp has ssh's own flags for a ControlMaster, except that -S means something else to it.
func (b *bench) scp(local, remote string) copier {
	ssh := b.controlMaster(b.far)("").Args
	socket := ssh[slices.Index(ssh, "-S")+1]
	host, port, err := net.SplitHostPort(b.far.addr)
	b.check(err)
	return copier{b, local, remote, b.server.User.Name + "@" + host, func(from, to string) *exec.Cmd {
		return b.cofre.Command("scp", "-qr", "-F", b.sshConfig, "-P", port, "-oControlPath="+socket, "-oBatchMode=yes", from, to)
	}}
}

func (c copier) upload(name string) trial {
	source, target := filepath.Join(c.local, name), filepath.Join(c.remote, name)
	return c.trial(source, target, source, c.host+":"+target)
}

// download fetches what upload has put there.
func (c copier) download(name string) trial {
	source, target := filepath.Join(c.remote, name), filepath.Join(c.local, name+".copy")
	return c.trial(source, target, c.host+":"+source, target)
}

func (c copier) trial(source, target, from, to string) trial {
	return func() time.Duration {
		c.check(os.RemoveAll(target))
		took := c.time(c.command(from, to))
		if difference, err := exec.Command("diff", "-rq", source, target).CombinedOutput(); err != nil {
			c.t.Fatalf("the copy is not exact: %v\n%s", err, difference)
		}
		return took
	}
}
