package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

const pin = "canary-PIN-4711"

func (d *desktop) asking() kdbxtest.Entry {
	entry := login("web", d.server, d.server.User)
	entry.Attributes = map[string]string{"cofre.policy": "ask"}
	return entry
}

// write is a command that needs approval, and counts its runs.
func (d *desktop) write(name string) []string {
	return []string{"web", "echo >>" + d.server.Dir + "/" + name}
}

func (d *desktop) wantRuns(name string, want int) {
	d.t.Helper()
	if text, _ := os.ReadFile(d.server.Dir + "/" + name); len(text) != want {
		d.t.Errorf("%s ran %d times, want %d", name, len(text), want)
	}
}

// ask runs a command that nobody is there to approve, and returns its request's ID.
func (d *desktop) ask(name string) string {
	d.t.Helper()
	said := d.expect(251, d.command("cofre-ssh", d.write(name)...))
	id := regexp.MustCompile(`(?m)^cofre: .* request (\w+)$`).FindStringSubmatch(said)
	if id == nil || !strings.Contains(said, "`cofre approve "+id[1]+"`") {
		d.t.Fatalf("no request in: %s", said)
	}
	return id[1]
}

func (d *desktop) approve(status int, typed string, args ...string) string {
	d.t.Helper()
	return d.expect(status, d.command("cofre", append([]string{"approve", "--password-stdin"}, args...)...), typed)
}

func TestPromise4ApprovalInATerminal(t *testing.T) {
	d := newDesktop(t)
	notifications := d.bus.Notifications()
	d.writeVault(d.asking())
	d.unlock()
	d.ssh(0, "web")

	id := d.ask("once")
	wantText(t, d.expect(0, d.command("cofre", "approve")), "request "+id+", on web:\n  $ "+d.write("once")[1]+"\n")
	testrig.Eventually(t, "a notification", func() bool { return len(notifications()) == 1 })
	wantText(t, notifications()[0], "echo &gt;&gt;")
	wantText(t, d.approve(252, "a guess", id), "wrong PIN")
	d.ask("once")
	d.approve(0, master, strings.ToUpper(id))
	d.ask("another")
	d.expect(0, d.command("cofre-ssh", d.write("once")...))
	id = d.ask("once")
	d.wantRuns("once", 1)

	// With a PIN, the master password no longer approves.
	d.expect(0, d.command("cofre", "set", "cofre", "pin", "--password-stdin"), master, pin)
	d.approve(252, master, id)
	d.approve(0, pin, id, "--deny")
	wantText(t, d.expect(252, d.command("cofre-ssh", d.write("once")...)), "the owner refused")

	d.approve(0, pin, d.ask("first"), "--for", "15m")
	d.expect(0, d.command("cofre-ssh", d.write("later")...))
	d.expect(251, d.command("cofre-ssh", "web", "false && mkfs.ext4 /dev/nonexistent"))

	d.expect(0, d.command("cofre", "lock"))
	d.unlock()
	d.ask("first")
	d.wantRuns("first", 0)
	d.wantRuns("another", 0)
	log := d.expect(0, d.command("cofre", "log"))
	for _, want := range []string{`allow \w{6} +terminal +0 .*/once`, `allow \w{6} +terminal, for 15m0s +0 .*/later`, `ask \w{6} +- +251 .*/another`, `\(wrong PIN\)`} {
		if !regexp.MustCompile(want).MatchString(log) || strings.Contains(log, "canary") {
			t.Errorf("want %s in:\n%s", want, log)
		}
	}
}

func TestApprovalOfSeveralRequests(t *testing.T) {
	d := newDesktop(t)
	d.writeVault(d.asking())
	d.unlock()
	wantText(t, d.approve(0, master, "--all"), "nothing is waiting")

	a, b, c := d.ask("a"), d.ask("b"), d.ask("c")
	wantText(t, d.approve(1, master, a, "nosuch"), `"nosuch": no such request`)
	d.approve(2, master, a, "--all")
	wantText(t, d.approve(0, master, a+",", b, b), "allowed 2 requests")
	d.expect(0, d.command("cofre-ssh", d.write("a")...))
	d.expect(0, d.command("cofre-ssh", d.write("b")...))
	d.ask("c")

	// A request that comes while the owner types the PIN has not been shown.
	all, screen := d.command("cofre", "approve", "--all", "--password-stdin"), new(tap)
	all.Stdin, all.Stdout, all.Stderr = nil, screen, screen
	keyboard, err := all.StdinPipe()
	must(t, err)
	must(t, all.Start())
	testrig.Eventually(t, "it shows what waits", func() bool { return strings.Contains(screen.String(), "request "+c) })
	d.ask("unseen")
	_, err = fmt.Fprintln(keyboard, master)
	must(t, err)
	must(t, all.Wait())
	d.expect(0, d.command("cofre-ssh", d.write("c")...))
	wantText(t, d.expect(251, d.command("cofre-ssh", d.write("unseen")...)), "`--for 15m`")

	d.ask("another")
	wantText(t, d.approve(0, master, "--all", "--for", "1h"), "allowed 2 requests")
	if listed := d.expect(0, d.command("cofre", "approve")); strings.Count(listed, "in force, on web: ") != 1 {
		t.Errorf("want one approval in force:\n%s", listed)
	}
	if said := d.expect(251, d.command("cofre-ssh", d.destructive()...)); strings.Contains(said, "--for") {
		t.Errorf("--for would not help: %s", said)
	}
}

// destructive is a command that counts as hard to undo, and does nothing.
func (d *desktop) destructive() []string {
	return []string{"web", "sudo false && mkfs.ext4 /dev/nonexistent"}
}

func TestThirtySudoCommandsCostOneAnswer(t *testing.T) {
	d := newDesktop(t)
	d.server.Sudoers("deploy ALL=(ALL) ALL")
	screen := testrig.StartScreen(t)
	d.env = append(d.env, screen.Variable())
	d.writeVault(login("web", d.server, d.server.User))
	d.unlock()
	wantText(t, d.expect(0, d.command("cofre-lista", "--long")), "sudo=ask")
	wantText(t, d.expect(0, d.command("cofre-lista", "--json")), `"sudo":"ask"`)

	for i := range 30 {
		exits := d.background("cofre-ssh", "web", fmt.Sprintf("sudo id -un # %d", i))
		if i == 0 {
			screen.Choose("allow for 15 minutes")
		}
		wantText(t, exits(0), "root\n")
		if i == 15 {
			exits = d.background("cofre-ssh", d.destructive()...)
			screen.Refuse()
			exits(252)
		}
	}
	wantText(t, d.expect(0, d.command("cofre", "approve")), "in force, on web")
	wantText(t, d.expect(0, d.command("cofre", "log")), "dialog, for 15m")
}

func TestApprovalByWatching(t *testing.T) {
	d := newDesktop(t)
	d.writeVault(d.asking())
	d.unlock()
	watch, screen := d.command("cofre", "approve", "--watch", "--password-stdin"), new(tap)
	watch.Stdin, watch.Stdout, watch.Stderr = strings.NewReader(master+"\n\ny\nn\n"), screen, screen
	must(t, watch.Start())
	go func() { _ = watch.Wait() }()
	testrig.Eventually(t, "it watches", func() bool { return strings.Contains(screen.String(), "watching") })

	d.expect(0, d.command("cofre-ssh", d.write("yes")...))
	d.expect(252, d.command("cofre-ssh", "web", "touch \x1b[2J\nx"), "some input")
	wantText(t, screen.String(), `$ touch ‹\x1b›[2J‹\n›x`)
	wantText(t, screen.String(), "It gets input on stdin")
	d.wantRuns("yes", 1)
}

func TestApprovalInPinentry(t *testing.T) {
	d := newDesktop(t)
	screen := testrig.StartScreen(t)
	d.env = append(d.env, screen.Variable())
	d.startKeePassXC(testrig.KeePassXCOptions{}, d.asking())
	d.startDaemon()

	allowed := d.background("cofre-ssh", d.write("allowed")...)
	screen.Confirm()
	allowed(0)
	refused := d.background("cofre-ssh", d.write("refused")...)
	screen.Refuse()
	refused(252)
	closed := d.background("cofre-ssh", d.write("closed")...)
	screen.Press("Escape")
	wantText(t, closed(251), "cofre approve")

	// A long command has to be seen to its end.
	long := d.write("long")
	long[1] += " # " + strings.Repeat("x", 1000)
	paged := d.background("cofre-ssh", long...)
	screen.Confirm()
	screen.Refuse()
	paged(252)

	// With no answer the caller leaves, and the dialog stays until a lock.
	said := d.expect(251, d.command("cofre-ssh", append([]string{"--timeout", "2s"}, d.write("late")...)...))
	wantText(t, d.approve(252, master, regexp.MustCompile(`request (\w+)`).FindStringSubmatch(said)[1], "--for", "1h"), "only the dialog can approve")
	stale := screen.Code("refuse")
	live := d.background("cofre-ssh", d.write("live")...)
	testrig.Eventually(t, "the live caller's dialog comes first", func() bool { return screen.Code("refuse") != stale })
	screen.Refuse()
	live(252)
	screen.Confirm()
	d.expect(0, d.command("cofre-ssh", d.write("late")...))
	d.expect(251, d.command("cofre-ssh", append([]string{"--timeout", "1s"}, d.write("never")...)...))
	testrig.Eventually(t, "the dialog shows", func() bool { return screen.Dialogs() == 1 })
	d.expect(0, d.command("cofre", "lock"))
	testrig.Eventually(t, "the dialog closes", func() bool { return screen.Dialogs() == 0 })

	for name, runs := range map[string]int{"allowed": 1, "refused": 0, "closed": 0, "long": 0, "late": 1, "never": 0} {
		d.wantRuns(name, runs)
	}
	wantText(t, d.expect(0, d.command("cofre", "log")), "dialog")
}
