//go:build soak

package e2e

import (
	"strings"
	"testing"
	"time"

	"cofre/dev/testrig"
)

// The clients are processes here, so that they can be killed.
func TestSoakKeePassXC(t *testing.T) {
	d := newDesktop(t)
	web := login("web", d.server, d.server.User)
	app := d.startKeePassXC(testrig.KeePassXCOptions{}, web)
	d.startDaemon()
	d.ssh(0, "web")
	pid, soak := d.daemonPID(), testrig.NewSoak(t, d.server)
	soak.Count /= 4

	statuses, outputs := make([]int, soak.Count), make([]strings.Builder, soak.Count)
	done := soak.Start(func(n int) {
		line, _, status := soak.Command(n)
		cmd := d.command("cofre-ssh", "web", line)
		cmd.Stdout = &outputs[n]
		if err := cmd.Start(); err != nil {
			t.Error(err)
			return
		}
		if n%50 == 49 {
			defer time.AfterFunc(time.Duration(n%7)*50*time.Millisecond, func() { _ = cmd.Process.Kill() }).Stop()
		}
		_ = cmd.Wait() // the status is judged below
		if statuses[n] = cmd.ProcessState.ExitCode(); statuses[n] != status {
			time.Sleep(time.Second) // or refusals would use up the count
		}
	})
	defer func() { <-done }()
	faults := []func(){
		func() { app.Crash(); app.Start() },
		func() { app.Lock(); app.Unlock(d.file) },
		func() { app.Quit(); app.Start() },
	}
	for dealt, running := 0, true; running; dealt++ {
		select {
		case <-done:
			running = false
			t.Logf("%d faults", dealt)
		case <-time.After(3 * time.Second):
			faults[dealt%len(faults)]()
		}
	}
	if d.ssh(0, "web"); d.daemonPID() != pid {
		t.Error("the daemon was restarted")
	}

	recorded, tally := soak.Recorded(d.paths.Audit()), map[int]int{}
	for n, runs := range soak.Runs() {
		line, stdout, status := soak.Command(n)
		got, truthful := outputs[n].String(), false
		switch statuses[n] {
		case status:
			truthful = runs == 1 && got == stdout
		case 254:
			truthful = runs == 0
		case 255, -1: // cut off, or killed
			truthful = runs <= 1
		}
		if !truthful || got != "" && got != stdout || runs > 0 && !recorded[line] {
			t.Fatalf("command %d ran %d times, recorded: %v, and gave %d and %q", n, runs, recorded[line], statuses[n], got)
		}
		tally[statuses[n]]++
	}
	t.Logf("statuses: %v", tally)
	if finished := tally[0] + tally[1] + tally[2]; finished < soak.Count/4 {
		t.Errorf("only %d commands finished, which proves little", finished)
	}
}
