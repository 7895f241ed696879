package main

import (
	"os/exec"
)

// withSecret times a command that gets a secret beside a plain one, on the far route.
func withSecret(b *bench) []row {
	b.check(b.cofre.Owner("add", "secret", "--server", b.far.name, "--generate").Run())
	b.cofre.Reopen()
	given := func(command string) *exec.Cmd {
		return b.cofre.Command("cofre-ssh", "--env", "PW=secret", b.far.name, command)
	}
	took := inTurn(21, b.rested(b.far, given), b.rested(b.far, b.cofreSSH(b.far)))
	r := race("`true` with `--env`, "+b.far.name, "without", took[0], took[1], milliseconds)
	r.target, r.met = "one round trip more", (took[0]-took[1]).Round(b.far.roundTrip) <= b.far.roundTrip
	return []row{r}
}
