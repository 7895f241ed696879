package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

// sandboxID is nobody's, since D-Bus and OpenSSH want a user with an account.
const sandboxID = 65534

// A sandboxUser is not root, has cofre in ~/bin and works in ~/project.
type sandboxUser struct{ *user }

func newSandboxUser(t *testing.T, entries ...kdbxtest.Entry) sandboxUser {
	testrig.NeedRoot(t)
	testrig.Need(t, "bwrap")
	u := sandboxUser{newUser(t)}
	u.writeVault(entries...)
	u.env = append(u.env, "PATH="+u.paths.Home+"/bin:/usr/local/bin:/usr/bin:/bin")
	u.expect(0, u.command("/bin/sh", "-ec", `cp -R "$0" bin; mkdir project; chown -R "$1:$1" .`, bin, fmt.Sprint(sandboxID)))
	return u
}

func (u sandboxUser) shell(script string, args ...string) *exec.Cmd {
	cmd := u.command("/bin/sh", append([]string{"-ec", script}, args...)...)
	cmd.Dir = filepath.Join(u.paths.Home, "project")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: sandboxID, Gid: sandboxID}}
	return cmd
}

func (u sandboxUser) sandboxed(script string) *exec.Cmd {
	return u.shell(`exec cofre sandbox -- sh -ec "$0"`, script)
}

func (u sandboxUser) outside(script string) string {
	u.t.Helper()
	return u.expect(0, u.shell(script))
}

func (u sandboxUser) unlockVault() { u.expect(0, u.shell("cofre unlock --password-stdin"), master) }

// serve runs a program until cleanup, and returns its pid once ready succeeds.
func (u sandboxUser) serve(program, ready string) int {
	cmd := u.shell("exec " + program)
	cmd.Stdin = strings.NewReader("keyring-password")
	must(u.t, cmd.Start())
	u.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	testrig.Eventually(u.t, ready, func() bool { return u.shell(ready).Run() == nil })
	return cmd.Process.Pid
}

// wantOnlyOutside fails unless each script works outside and fails inside.
func (u sandboxUser) wantOnlyOutside(scripts ...string) {
	u.t.Helper()
	for _, script := range scripts {
		u.outside(script)
		if said := u.expect(0, u.shell(`cofre sandbox -- sh -c 'sh -ec "$0" || echo it failed' "$0"`, script)); !strings.HasSuffix(said, "it failed\n") {
			u.t.Errorf("works in the sandbox: %s\n%s", script, said)
		}
	}
}

// start returns a running sandbox, and a way to wait for what it prints.
func (u sandboxUser) start(script string) (cmd *exec.Cmd, await func(string)) {
	cmd, output := u.sandboxed(script), new(tap)
	cmd.Stdout, cmd.Stderr = output, output
	must(u.t, cmd.Start())
	return cmd, func(text string) {
		u.t.Helper()
		testrig.Eventually(u.t, text, func() bool { return strings.Contains(output.String(), text) })
	}
}

func TestBubblewrapLeavesOnlyCofre(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "secret-tool", "gnome-keyring-daemon", "dbus-daemon", "dbus-send", "ssh-agent")
	server := testrig.StartSSHD(t)
	u := newSandboxUser(t, login("web", server, server.User))
	home := u.paths.Home
	u.env = append(u.env, "SSH_AUTH_SOCK="+home+"/tmp/agent")
	u.outside(`cd; mkdir -p .ssh .config/systemd/user .config/cofre .claude sockets; ssh-keygen -q -t ed25519 -N "" -f .ssh/key
		touch .config/systemd/user/cofre.service .config/cofre/config.toml .profile .claude.json
		cp .local/share/cofre/cofre.kdbx .local/share/cofre/cofre.kdbx.bak
		echo "<busconfig><listen>$DBUS_SESSION_BUS_ADDRESS</listen><listen>unix:abstract=$HOME</listen><listen>unix:path=$HOME/sockets/other</listen>
			<policy context='default'><allow send_destination='*'/><allow eavesdrop='true'/><allow own='*'/></policy></busconfig>" >bus.conf`)
	const ask = " --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"
	bus := u.serve("dbus-daemon --nofork --config-file ~/bus.conf", "dbus-send --session"+ask)
	u.serve("gnome-keyring-daemon --foreground --components=secrets --unlock", "printf canary | secret-tool store --label web Title web")
	u.serve(`setpriv --no-new-privs ssh-agent -D -a "$SSH_AUTH_SOCK"`, "ssh-add ~/.ssh/key")
	u.outside("mv ~/sockets/other ~/sockets/renamed")
	u.unlockVault()

	said := u.expect(7, u.sandboxed(`cofre-lista; cofre status; echo "I am $(cofre-ssh web whoami)"; env -i HOME="$HOME" ~/bin/cofre-lista
		touch made ~/.claude/made /tmp/made; echo {} >~/.claude.json; cat ~/.profile; exit 7`))
	wantText(t, said, "I am deploy")
	wantText(t, u.expect(1, u.sandboxed("cofre log")), "outside it")
	u.outside("test -e made -a -e ~/.claude/made -a -s ~/.claude.json")
	wantText(t, u.outside("cat "+u.paths.Audit()), `"program":"cofre-ssh"`)

	u.wantOnlyOutside(
		"cat "+u.paths.DefaultVault, "cat "+u.paths.DefaultVault+".bak", "cat "+u.paths.Config, "cat "+u.paths.Audit(), "cat ~/.ssh/key",
		"ln -sf "+u.paths.DefaultVault+" link; cat link",
		"printenv SSH_AUTH_SOCK", "ssh-add -l", "SSH_AUTH_SOCK=~/tmp/agent ssh-add -l",
		"secret-tool lookup Title web", "DBUS_SESSION_BUS_ADDRESS=unix:path=$HOME/bus secret-tool lookup Title web",
		"dbus-send --bus=unix:path=$HOME/sockets/renamed"+ask,
		// The daemon's memory is closed outside too, so the bus stands in for it.
		fmt.Sprintf("grep -q daemon /proc/%d/cmdline", u.daemonPID()), fmt.Sprint("kill -0 ", u.daemonPID()), fmt.Sprintf("head -c0 /proc/%d/mem", bus),
		"echo >>~/.config/systemd/user/cofre.service", "mkdir -p ~/.config/systemd/user/cofre.service.d/$$", "echo >>~/.profile",
		"cp ~/bin/cofre ~/bin/new; mv ~/bin/new ~/bin/cofre", "echo >>~/bin/cofre-ssh", "mv ~/bin ~/old; mv ~/old ~/bin",
		`cd "$XDG_RUNTIME_DIR"; mv cofre/cofre.sock cofre/old; mv cofre/old cofre/cofre.sock`, `cd "$XDG_RUNTIME_DIR"; mv cofre old; mv old cofre`,
		"grep -q 'NoNewPrivs:.0' /proc/self/status", // without which sudo cannot become root
	)
	u.expect(1, u.sandboxed(fmt.Sprintf("head -c0 /proc/%d/mem", u.daemonPID())))
	if !strings.Contains(said, "abstract sockets") { // on an older kernel, it has said that they stay
		u.wantOnlyOutside("dbus-send --bus=unix:abstract=$HOME" + ask)
	}
}

func TestBubblewrapOutlastsASaveAndARestart(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	u := newSandboxUser(t, login("web", server, server.User))
	u.outside("cd; mv " + u.paths.DefaultVault + " Passwords.kdbx; echo kept >notes; cofre use Passwords.kdbx")
	cmd, await := u.start(`echo started; until [ -e go ]; do sleep 0.05; done
		cofre-ssh web echo reached; cat ~/notes; ls -a ~ | grep -i kdbx || echo no vault; cat ~/Passwords.kdbx || echo done`)
	await("started")
	u.unlockVault()
	u.expect(0, u.shell("cofre set web description saved --password-stdin"), master)
	u.stopDaemon()
	u.unlockVault()
	u.outside("test -s ~/Passwords.kdbx.bak; touch go")
	await("reached\nkept\nno vault\n")
	await("done")
	must(t, cmd.Wait())
}

func TestBubblewrapHidesChosenFiles(t *testing.T) {
	t.Parallel()
	u := newSandboxUser(t)
	u.outside(`cd; mkdir -p .config/cofre .cache/keepassxc sync keys; touch keys/key keys/other sync/real sync/real.bak "sync/a, b.kdbx"; ln -s sync/real vault
		printf 'vault = "~/vault"\nkey_file = "~/keys/key"\n' >.config/cofre/config.toml`)
	u.wantOnlyOutside("cat ~/vault", "cat ~/sync/real", "cat ~/sync/real.bak", "cat ~/keys/key")
	u.expect(0, u.sandboxed("cat ~/keys/other"))

	u.outside(`echo 'vault = "secret-service"' >~/.config/cofre/config.toml`)
	wantText(t, u.expect(0, u.sandboxed("true")), "none is hidden")
	u.outside(`printf '[General]\nLastDatabases=/gone, "%s"\n' ~/"sync/a, b.kdbx" >~/.cache/keepassxc/keepassxc.ini`)
	u.wantOnlyOutside(`cat ~/"sync/a, b.kdbx"`)
}

func TestBubblewrapRefusesToOpenWhatItGuards(t *testing.T) {
	t.Parallel()
	u := newSandboxUser(t)
	u.outside("cd; mkdir -p .config/systemd/user .config/cofre .ssh/sub links; ln -s ~ project/home; ln -s ../vault links/vault")
	for _, script := range []string{
		"cd", "cd /", "cd home", "cd ~/bin", "cd ~/.config/systemd/user", "cd ~/.local", "cd ~/.ssh/sub", "cd ~/run", "set -- --write ~/bin",
		`echo 'vault = "~/links/vault"' >~/.config/cofre/config.toml; cd ~/links`,
		"ln -s .config ~/.codex",
	} {
		wantText(t, u.expect(1, u.shell(script+`; cofre sandbox "$@" -- echo it ran`)), "would be writable")
	}
	wantText(t, u.expect(1, u.command("cofre", "sandbox", "true")), "cannot confine root")
	wantText(t, u.expect(1, u.shell("PATH=~/bin cofre sandbox true")), "install the package bubblewrap")
}

func TestBubblewrapPassesStatusAndSignals(t *testing.T) {
	t.Parallel()
	u := newSandboxUser(t)
	u.expect(2, u.shell("cofre sandbox"))
	u.expect(127, u.shell("cofre sandbox no-such-program"))
	u.expect(126, u.shell("touch plain; cofre sandbox ./plain"))
	u.expect(143, u.sandboxed("kill $$"))
	wantText(t, u.expect(0, u.shell("umask 022; cofre sandbox sh -c 'umask; cat'"), "typed"), "0022\ntyped")
	u.outside(`mkdir ~/more; cofre sandbox --write ../more touch ~/more/made; test -e ~/more/made
		printf '#!/bin/sh\ntouch ~/.claude/made ~/.claude.json' >claude; chmod +x claude; cofre sandbox ./claude; test -e ~/.claude/made`)
	u.expect(0, u.shell(`exec 7<~; test -e /proc/self/fd/7; cofre sandbox test ! -e /proc/self/fd/7`))

	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		cmd, await := u.start("trap 'exit 9' TERM HUP; echo started; sleep 60 & wait")
		await("started")
		must(t, cmd.Process.Signal(signal))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
			t.Errorf("after %v: %v, want status 9", signal, err)
		}
	}
}

func TestBubblewrapAtATerminal(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "perl")
	u := newSandboxUser(t)
	open := func(cmd *exec.Cmd) (term *terminal, await func(string)) {
		term = atTerminal(t, cmd)
		return term, func(text string) {
			t.Helper()
			testrig.Eventually(t, text, func() bool { return strings.Contains(term.screen.String(), text) })
		}
	}
	term, await := open(u.sandboxed(`trap 'echo "$(stty size </dev/tty)"' WINCH; trap 'echo interrupted' INT; echo started
		until read -r word; do :; done; echo "read $word"`))
	await("started")
	must(t, pty.Setsize(term.keys, &pty.Winsize{Rows: 31, Cols: 97}))
	await("31 97")
	_, err := term.keys.WriteString("\x03")
	must(t, err)
	await("interrupted")
	_, err = term.keys.WriteString("on\n")
	must(t, err)
	await("read on")
	term.exits(0)
	if n := strings.Count(term.screen.String(), "interrupted"); n != 1 {
		t.Errorf("one Ctrl-C arrived %d times", n)
	}

	typeAKey := fmt.Sprintf(`perl -e '$key = " "; print ioctl(STDIN, %d, $key) ? "typed" : "refused: $!"'`, syscall.TIOCSTI)
	outside := "typed"
	if allowed, _ := os.ReadFile("/proc/sys/dev/tty/legacy_tiocsti"); string(allowed) == "0\n" {
		outside = "refused: Input/output error"
	}
	for want, cmd := range map[string]*exec.Cmd{outside: u.shell(typeAKey), "refused: Operation not permitted": u.sandboxed(typeAKey)} {
		term, await := open(cmd)
		await(want)
		term.exits(0)
	}
}

func TestBubblewrapAsAContainerNeedsOnlyTheSocket(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	u := newSandboxUser(t, login("web", server, server.User))
	u.unlockVault()
	wantText(t, u.outside(`bwrap --unshare-all --clearenv --ro-bind "$XDG_RUNTIME_DIR/cofre" /run/cofre --setenv COFRE_SOCKET /run/cofre/cofre.sock \
		--ro-bind ~/bin/cofre-ssh /cofre-ssh /cofre-ssh web whoami`), "deploy")
}

// `make test-agents` shows what the real OpenCode does with these files.
func TestBubblewrapHidesOpenCodesServer(t *testing.T) {
	t.Parallel()
	u := newSandboxUser(t)
	const (
		settings = "~/.config/opencode/service.json"
		registry = "~/.local/state/opencode/service.json"
		register = "echo password >" + registry + ".tmp; mv " + registry + ".tmp " + registry
	)
	u.expect(0, u.sandboxed("test ! -e ~/.config/opencode -a ! -e ~/.local/state/opencode"))

	u.outside("mkdir -p ~/.config/opencode")
	cmd, await := u.start(`echo started; until [ -e go ]; do sleep 0.05; done
		cat ` + settings + `; test -e ` + registry + ` || echo no server
		echo inside >` + registry + `; touch ~/.config/opencode/opencode.json`)
	await("started")
	u.outside(register + "; touch go")
	await("{\"disabled\": true}\nno server\n")
	must(t, cmd.Wait())
	u.outside("test -e ~/.config/opencode/opencode.json")
	wantText(t, u.expect(0, u.sandboxed("cat "+registry)), "inside")
	u.wantOnlyOutside("grep password "+settings, "grep password "+registry, "mv "+settings+" moved; mv moved "+settings)

	u.outside(`cd ~/.local/share/opencode; echo outside >opencode.db; echo login >auth.json; ln -s ~/.ssh/key mcp-auth.json; touch ~/.ssh/key`)
	u.expect(0, u.sandboxed(`cd ~/.local/share/opencode; test ! -e opencode.db -a ! -e mcp-auth.json
		echo inside >opencode.db; grep login auth.json; echo renewed >auth.json`))
	u.outside("cd ~/.local/share; grep outside opencode/opencode.db; grep inside opencode-sandbox/opencode.db; grep renewed opencode/auth.json")

	u.outside("cd; mkdir moved dotfiles; echo password >dotfiles/service; ln -s ../dotfiles/service moved/service.json")
	u.env = append(u.env, "OPENCODE_CONFIG_DIR="+u.paths.Home+"/moved")
	u.wantOnlyOutside("grep password ~/moved/service.json", "grep password ~/dotfiles/service")
}
