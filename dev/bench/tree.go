package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// trees times cofre cp of many small files beside the release's, and beside tar over a ControlMaster.
func trees(b *bench) (rows []row) {
	cofre := b.newCopier("trees")
	defer cofre.clean()
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("tree/", i)
	}
	cofre.create(smallSize, names...)

	release := b.startRelease()
	defer release.Lock()

	tar := cofre.byTar()
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
	for _, way := range ways {
		what := "1,000 files of 4 kB " + way.name + ", " + b.far.name
		took := inTurn(3, way.copy(cofre, "tree"), way.copy(cofre.byCofre(release), "tree"), way.copy(tar, "tree"))
		rows = append(rows,
			race(what, "cofre 0.1.0", took[0], took[1], seconds).atLeast(3),
			race(what, "tar, ControlMaster", took[0], took[2], seconds))
	}
	return rows
}

// byTar copies a folder through a pipe. Unlike cofre, tar flushes no file, and writes each in place.
func (c copier) byTar() copier {
	master := c.controlMaster(c.far)
	c.command = func(from, to string) *exec.Cmd {
		on := func(path, format string) string {
			if remote, isRemote := strings.CutPrefix(path, c.host+":"); isRemote {
				return `"$@" '` + fmt.Sprintf(format, remote) + "'"
			}
			return "(" + fmt.Sprintf(format, path) + ")"
		}
		ssh := master("").Args
		line := on(from, "tar -cC %s .") + " | " + on(to, "mkdir %[1]s && tar -xC %[1]s")
		return c.cofre.Command("sh", append([]string{"-c", line, "sh"}, ssh[:len(ssh)-1]...)...)
	}
	return c
}
