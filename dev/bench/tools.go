package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stockTools times rsync and git through cofre-ssh and over a ControlMaster, on the far route.
func stockTools(b *bench) []row {
	const entry = "tools"
	b.addFreeDownloads(entry, b.far)
	site := filepath.Join(b.cofre.Dir, "site")
	b.check(os.Mkdir(site, 0o755))
	defer os.RemoveAll(site)
	random := rand.New(rand.NewPCG(5, 5))
	for i := range 1000 {
		b.check(os.WriteFile(filepath.Join(site, fmt.Sprint(i)), logs(random, 20_000), 0o644))
	}
	b.time(b.cofre.Command("sh", "-ec", "cd site; git init -qb main; git add .; git -c user.name=dev -c user.email=dev@example.com commit -qm site"))

	// Each tool adds the host, so this ssh keeps only its flags. The master decides where the host is.
	master := b.controlMaster(b.far)("").Args
	sshCommands := []string{"cofre-ssh", strings.Join(master[:slices.Index(master, b.sshConfig)+1], " ")}

	var rows []row
	for _, job := range []struct{ what, remoteBefore, line string }{
		{"rsync of 1,000 files, 20 MB, up", "rm -rf www", "rsync -a --exclude .git site/ tools:www"},
		{"rsync of them, down", "", "rsync -a tools:www/ copy"},
		{"rsync with nothing to do", "", "rsync -a --exclude .git site/ tools:www"},
		{"git push of them", "rm -rf r.git; git init -qb main --bare r.git", "git -C site push -q tools:r.git main"},
		{"git clone", "", "git clone -q tools:r.git copy"},
		{"git fetch with nothing to do", "", "git -C site fetch -q tools:r.git main"},
	} {
		var trials []trial
		for _, ssh := range sshCommands {
			trials = append(trials, func() time.Duration {
				b.check(os.RemoveAll(filepath.Join(b.cofre.Dir, "copy")))
				if job.remoteBefore != "" {
					cmd := exec.Command("sh", "-ec", job.remoteBefore+"; chown -R --reference=. .")
					cmd.Dir, cmd.Env = b.server.User.Home, b.cofre.Env()
					b.time(cmd)
				}
				cmd := b.cofre.Command("sh", "-c", job.line)
				cmd.Env = append(cmd.Env, "RSYNC_RSH="+ssh, "GIT_SSH_COMMAND="+ssh)
				return b.time(cmd)
			})
		}
		took := inTurn(3, trials...)
		rows = append(rows, race(job.what+", "+b.far.name, "ControlMaster", took[0], took[1], milliseconds).atLeast(0.91))
	}
	return rows
}

// addFreeDownloads adds an entry with cofre.download = yes.
func (b *bench) addFreeDownloads(name string, r route) {
	b.cofre.Add(name, b.server.User, r.addr)
	b.check(b.cofre.Owner("set", name, "download", "yes").Run())
	b.cofre.Reopen()
}
