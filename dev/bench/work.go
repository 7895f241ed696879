package main

import (
	"os/exec"
	"strings"
	"time"
)

// serverWork times the rest of an agent's day, each beside what one would type for it over a ControlMaster.
func serverWork(b *bench) []row {
	b.allowSudo()
	add := b.cofre.Command("cofre", "add", "inner", b.server.User.Name+"@"+b.near.addr, "--jump", b.far.name, "--password-stdin")
	add.Stdin = strings.NewReader(b.cofre.Master + "\n" + b.server.User.Password + "\n")
	b.time(add)

	master, name := b.controlMaster(b.far), b.far.name
	var rows []row
	for _, w := range []struct{ what, ours, theirs string }{
		{"`sudo true`", "cofre-ssh " + name + " sudo true", "sudo -k -S -p '' true"},
		{"`true` through a jump host", "cofre-ssh inner true", "true"},
		{"starting a job", "cofre-ssh --detach " + name + " true", "nohup true >/dev/null 2>&1 &"},
		{"`cofre job list`", "cofre job list " + name, "ls"},
	} {
		words := strings.Fields(w.ours)
		took := inTurn(7,
			b.rested(b.far, func(string) *exec.Cmd { return b.cofre.Command(words[0], words[1:]...) }),
			b.rested(b.far, func(string) *exec.Cmd {
				cmd := master(w.theirs)
				if strings.HasPrefix(w.theirs, "sudo") {
					cmd.Stdin = strings.NewReader(b.server.User.Password + "\n")
				}
				return cmd
			}))
		rows = append(rows, race(w.what+", "+name, "ControlMaster", took[0], took[1], milliseconds))
	}
	ls := inTurn(21,
		b.rested(b.far, func(string) *exec.Cmd { return b.cofre.Command("cofre", "ls", name+":/etc") }),
		b.rested(b.far, func(string) *exec.Cmd { return master("ls -l /etc") }))
	rows = append(rows, race("`cofre ls`, "+name, "ControlMaster", ls[0], ls[1], milliseconds).atLeast(1.5))
	check := inTurn(21, func() time.Duration {
		return b.time(b.cofre.Command("cofre", "check", name, "systemctl restart nginx"))
	})
	return append(rows, row{what: "`cofre check`", ours: milliseconds(check[0])})
}

// allowSudo lets the far entry use sudo, with its password.
func (b *bench) allowSudo() {
	b.server.Sudoers(b.server.User.Name + " ALL=(ALL) ALL")
	b.time(b.cofre.Owner("set", b.far.name, "sudo", "yes"))
}
