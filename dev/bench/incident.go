package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A toolbox is one way to take each kind of step on a server.
type toolbox struct {
	run, list, sudo client
	copier          copier
}

// incident times an agent's work on a fault, from end to end, beside ssh and scp over a ControlMaster.
func incident(b *bench) []row {
	b.allowSudo()
	copier := b.newCopier("incident")
	defer copier.clean()
	copier.create(smallSize, "0", "1", "2")

	cofre, master := b.cofreSSH(b.far), b.controlMaster(b.far)
	ours := toolbox{
		run: cofre, copier: copier,
		list: func(path string) *exec.Cmd { return b.cofre.Command("cofre", "ls", b.far.name+":"+path) },
		sudo: func(line string) *exec.Cmd { return cofre("sudo " + line) },
	}
	theirs := toolbox{
		run: master, copier: copier.byScp(),
		list: func(path string) *exec.Cmd { return master("ls -l " + path) },
		sudo: func(line string) *exec.Cmd {
			return withInput(master("sudo -k -S -p '' "+line), b.server.User.Password+"\n")
		},
	}
	took := inTurn(3, b.workThrough(ours), b.workThrough(theirs))
	return []row{race("an incident of 34 steps, "+b.far.name, "ssh and scp, ControlMaster", took[0], took[1], milliseconds).atLeast(2)}
}

// workThrough runs 20 commands, 3 listings, 3 uploads, 3 downloads, 3 sudo and 2 commands with stdin, with no pause.
func (b *bench) workThrough(tools toolbox) trial {
	looks := []string{"uptime", "df -h /", "id", "tail -n 20 /proc/meminfo", "grep -c . /proc/meminfo"}
	return func() (total time.Duration) {
		for i := range 20 {
			total += b.time(tools.run(looks[i%len(looks)]))
			if round := i / 7; i%7 == 0 {
				name := fmt.Sprint(round)
				total += b.time(tools.list(filepath.Dir(tools.copier.remote)))
				total += tools.copier.upload(name)() + tools.copier.download(name)()
				total += b.time(tools.sudo("tail -n 5 /proc/meminfo"))
			}
			if i%10 == 5 {
				total += b.time(withInput(tools.run("wc -l"), "one\ntwo\n"))
			}
		}
		return total
	}
}

func withInput(cmd *exec.Cmd, text string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(text)
	return cmd
}
