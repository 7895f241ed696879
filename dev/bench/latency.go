package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// latency times `true` on connections that are already open.
func latency(b *bench) []row {
	nearMaster, farMaster := b.controlMaster(b.near), b.controlMaster(b.far)
	near := inTurn(51, b.rested(b.near, b.cofreSSH(b.near)), b.rested(b.near, nearMaster), b.rested(b.near, b.sshpass(b.near)))
	far := inTurn(51, b.rested(b.far, b.cofreSSH(b.far)), b.rested(b.far, farMaster), b.rested(b.far, b.sshpass(b.far)))
	loop := inTurn(5, b.backToBack(b.cofreSSH(b.far)), b.backToBack(farMaster))
	silent, unused, err := os.Pipe()
	b.check(err)
	defer silent.Close()
	defer unused.Close()
	piped := inTurn(21, b.rested(b.far, withStdin(b.cofreSSH(b.far), silent)), b.rested(b.far, withStdin(farMaster, silent)))
	release := b.startRelease()
	defer release.Lock()
	versions := inTurn(51, b.rested(b.far, b.cofreSSH(b.far)), b.rested(b.far, cofreSSH(release, b.far)))

	roundTrips := func(d time.Duration) string {
		return fmt.Sprintf("%.2f round trips", d.Seconds()/b.far.roundTrip.Seconds())
	}
	return []row{
		race("`true`, loopback", "ControlMaster", near[0], near[1], milliseconds),
		race("`true`, loopback", "sshpass", near[0], near[2], milliseconds),
		race("`true`, "+b.far.name, "ControlMaster", far[0], far[1], milliseconds).atLeast(1.9),
		race("`true`, "+b.far.name, "sshpass", far[0], far[2], milliseconds).atLeast(9),
		race("`true`, "+b.far.name, "cofre 0.1.0", versions[0], versions[1], milliseconds),
		race("`true` with a silent pipe on stdin, "+b.far.name, "ControlMaster", piped[0], piped[1], roundTrips).atLeast(1.9),
		race("`true` back to back, "+b.far.name, "ControlMaster", loop[0], loop[1], roundTrips).atLeast(1.9),
		under("`true` back to back, in time", loop[0], b.far.roundTrip*12/10),
	}
}

func withStdin(c client, stdin *os.File) client {
	return func(command string) *exec.Cmd {
		cmd := c(command)
		cmd.Stdin = stdin
		return cmd
	}
}

// rested waits first, as an agent does between commands, so that no client
// pays for what the one before it left to finish.
func (b *bench) rested(r route, c client) trial {
	return func() time.Duration {
		r.rest()
		return b.time(c("true"))
	}
}

func (r route) rest() { time.Sleep(2*r.roundTrip + 10*time.Millisecond) }

// backToBack is the mean in a shell loop, where nothing can be made ready in a pause.
func (b *bench) backToBack(c client) trial {
	const commands = 10
	return func() time.Duration {
		b.time(c("true"))
		var total time.Duration
		for range commands {
			total += b.time(c("true"))
		}
		return total / commands
	}
}
