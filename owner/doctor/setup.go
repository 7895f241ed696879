package doctor

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cofre/broker/dial"
	"cofre/broker/wire"
	"cofre/internal/config"
	"cofre/internal/sessionbus"
	"cofre/vault/secretservice"
)

// Programs checks that the agent's commands are the ones installed with this
// program. It runs none of them: an older one may be a script that logs in.
func (r *Report) Programs() {
	self, err := os.Executable()
	if err != nil {
		r.Fail("programs: %v", err)
		return
	}
	dir, broken := filepath.Dir(self), r.Broken
	for _, name := range []string{"cofre-ssh", "cofre-lista"} {
		found, _ := exec.LookPath(name)
		first, _ := os.Stat(found)
		ours, err := os.Stat(filepath.Join(dir, name))
		switch {
		case err != nil:
			r.Fail("%s is not installed beside cofre, in %s", name, dir)
			r.Fix("run `make install`")
		case first == nil:
			r.Fail("%s is not on PATH", name)
			r.Fix("add %s to PATH", dir)
		case !os.SameFile(first, ours):
			r.Fail("another %s comes first on PATH: %s", name, found)
			r.Fix("remove it, or put %s earlier on PATH", dir)
		}
	}
	if r.Broken == broken {
		r.OK("programs: in %s", dir)
	}
}

// Daemon reports the answer to a status request.
func (r *Report) Daemon(state *wire.State, err error, settings config.Config) {
	switch {
	case state == nil:
		r.Fail("daemon: %s", err.Error())
		r.Fix("run `cofre setup systemd` to have it always there, or `cofre unlock` for now")
		return
	case settings.Chosen && state.Choice != settings.Digest():
		r.Fail("daemon: process %d serves another vault than the config names", state.PID)
		r.Fix("run `cofre unlock`")
	case state.Systemd:
		r.OK("daemon: process %d, under systemd", state.PID)
	default:
		r.OK("daemon: process %d", state.PID)
	}
	if state.NoPIN {
		r.Note("there is no PIN, so only a dialog on your desktop can approve a command")
		r.Fix("in KeePassXC, make it the password of an entry named cofre, in the exposed group")
	}
	if !state.AgentFound {
		r.Note("ssh-agent: the daemon finds none, which matters only to entries whose key is in one")
		r.Fix("%s", dial.AgentAdvice)
	}
}

// Vault reports which vault is in use and who holds the Secret Service, and
// whether it is worth opening.
func (r *Report) Vault(ctx context.Context, settings config.Config, bus *sessionbus.Bus) bool {
	holder, absent := secretservice.FindHolder(ctx, bus)
	_, missing := os.Stat(settings.Vault)
	service := settings.IsService()
	switch {
	case !service && missing == nil:
		r.OK("vault: the file %s", settings.Vault)
		if absent == nil {
			r.Note("the Secret Service is held by %v, and not used", holder)
		}
		return true
	case !service && settings.Chosen:
		r.Fail("vault: %v", missing)
		r.Fix("run `cofre use FILE`, or `cofre use secret-service`")
	case absent != nil:
		r.Fail("vault: none is in reach, since %v", absent)
		r.Fix("start KeePassXC, and turn on Settings, Secret Service Integration")
		if !service {
			r.more("or, for a vault of cofre's own, run `cofre add NAME USER@HOST`")
		}
	case !holder.IsKeePassXC() && (!service || settings.Provider != ""):
		r.Usurper(holder)
	default:
		r.OK("vault: the Secret Service, held by %v", holder)
		return true
	}
	return false
}

// Locked reports a lock, which is the owner's to choose.
func (r *Report) Locked(cause error) {
	r.Note("the agent has no access, since %v", cause)
	r.Fix("run `cofre unlock`")
}

// OutOfReach reports a Secret Service that this process can use, and the daemon cannot.
func (r *Report) OutOfReach(answer error) {
	r.Fail("daemon: the vault is unlocked, but it says: %s", answer.Error())
	r.Fix("if it is on another session bus than this shell, run `systemctl --user import-environment DBUS_SESSION_BUS_ADDRESS`,")
	r.more("then `cofre setup systemd`; if KeePassXC is showing a dialog, answer that")
}

// Usurper reports a program that holds the Secret Service in KeePassXC's place.
func (r *Report) Usurper(holder secretservice.Holder) {
	r.Fail("vault: the Secret Service is held by %v, so KeePassXC cannot provide it", holder)
	if strings.HasPrefix(holder.Program, "gnome-keyring") {
		r.Fix("systemctl --user mask --now gnome-keyring-daemon.socket gnome-keyring-daemon.service")
		r.more("printf '[Desktop Entry]\\nHidden=true\\n' > ~/.config/autostart/gnome-keyring-secrets.desktop")
		r.more("then log in again, and start KeePassXC before anything that wants a keyring")
	} else {
		r.Fix("turn off that program's Secret Service, then restart KeePassXC")
	}
	r.more("Warning: browsers keep their keys there, and lose their saved passwords and cookies without it; export those first.")
	r.more("To leave it be, give cofre your vault's file: cofre use FILE")
}
