package doctor

import (
	"context"
	"errors"

	"cofre/broker/client"
	"cofre/internal/config"
	"cofre/internal/fault"
	"cofre/owner/direct"
	"cofre/vault"
	"cofre/vault/backend"
)

// A Doctor checks the daemon, the vault and its entries.
type Doctor struct {
	*Report
	Config  config.Config
	Store   backend.Store
	Daemon  client.Client
	Servers direct.Client
	// CanAsk is set if the owner can be asked for the master password.
	CanAsk bool
}

// CheckAll reports all that can be known without a login.
func (d Doctor) CheckAll(ctx context.Context) {
	state, daemonErr := d.Daemon.Status(ctx)
	d.daemon(state, daemonErr, d.Config)
	if !d.Store.Diagnose(ctx, d.Report) {
		return
	}
	daemonLocked := state != nil && state.Locked
	if d.Store.NeedsPassword() && daemonLocked {
		d.locked(vault.ErrLocked)
	}
	if d.Store.NeedsPassword() && !d.CanAsk {
		if entries, err := d.Daemon.ListAll(ctx); err == nil {
			d.listed(entries)
		}
		d.Note("pinned host keys, skipped entries, aliases and weak passwords were not checked; that needs the master password, typed in a terminal")
		return
	}
	source, err := d.Store.Open()
	if err == nil {
		err = d.entries(ctx, source, d.Servers.Paths.SSHConfig())
	}
	switch {
	case errors.Is(err, vault.ErrLocked) && !errors.Is(err, vault.ErrUnavailable):
		d.locked(err)
	case err != nil:
		d.Fail("entries: %s", fault.Message(err))
	case daemonLocked && !d.Store.NeedsPassword(): // this process can use the vault, so the daemon should too
		d.Fail("daemon: the vault is unlocked, but it says: %v", daemonErr)
		d.Fix("if it is on another session bus than this shell, run `systemctl --user import-environment DBUS_SESSION_BUS_ADDRESS`,")
		d.More("then `cofre setup systemd`; if KeePassXC is showing a dialog, answer that")
	}
}

// locked reports a lock as a note, since the owner may want it.
func (r *Report) locked(cause error) {
	r.Note("the agent has no access, since %v", cause)
	r.Fix("run `cofre unlock`")
}
