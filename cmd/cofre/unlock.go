package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/internal/instance"
	"cofre/internal/secret"
	"cofre/vault"
	"cofre/vault/secretservice"
)

func (a *app) unlockCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "unlock",
		Short: "Unlock the vault, and start the daemon if need be",
		Long: `Unlock the vault, so that cofre-lista and cofre-ssh work. A vault file takes its
master password here; over the Secret Service, KeePassXC's dialog asks for it.

It starts the daemon if none runs, and restarts one of another version, for
another vault, or with another SSH_AUTH_SOCK. In a vault file, a password that a
server rejected gets one more try.`,
		Example: `  cofre unlock
  cofre unlock --group servers`,
		Args: operands(0, 0),
	}
	o := a.newOwner(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if o.settings.IsService() {
			return o.unlockService(command.Context())
		}
		return o.unlockFile(command.Context())
	}
	return command
}

func (o *owner) unlockFile(ctx context.Context) error {
	source, err := o.source()
	if holder, absent := secretservice.FindHolder(ctx, o.bus); errors.Is(err, errNoVault) && absent == nil {
		return secretservice.WrongProvider(holder)
	} else if err != nil {
		return err
	}
	return o.withMasterPassword(source, func(password secret.Value) error {
		if err := o.ensureDaemon(ctx); err != nil {
			return err
		}
		pass, err := source.Pass(password)
		if err != nil {
			return err
		}
		state, err := o.daemon.Unlock(ctx, pass, o.group)
		if err != nil {
			return err
		}
		cli.Say("%s; locking KeePassXC does not lock it", unlocked(state))
		return o.remember(o.settings)
	})
}

// unlockService raises the dialog from this process, so that the socket cannot.
func (o *owner) unlockService(ctx context.Context) error {
	if o.group != "" {
		return fault.Usage.Errorf("over the Secret Service, the group is the one that KeePassXC exposes, and --group has no say")
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT)
	defer stop()
	if err := o.ensureDaemon(ctx); err != nil {
		return err
	}
	service := o.service()
	_, err := service.Catalog(ctx)
	if errors.Is(err, secretservice.ErrHeld) { // only a real lock ends that
		if err := service.Lock(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		if !errors.Is(err, vault.ErrLocked) || errors.Is(err, secretservice.ErrUnavailable) {
			return err
		}
		cli.Say("waiting for the master password, in the password manager's dialog")
	}
	if err := service.Unlock(ctx); err != nil {
		return err
	}
	if _, err := service.Catalog(ctx); err != nil {
		return fault.Locked.Errorf("not unlocked: %w", err)
	}
	state, err := o.daemon.Status(ctx)
	if err != nil {
		return fault.Locked.Errorf("the vault is unlocked, but the daemon does not see that; run `cofre doctor`")
	}
	cli.Say("%s", unlocked(state))
	return nil
}

// ensureDaemon leaves a daemon of this version, for the configured vault, answering on the socket.
func (o *owner) ensureDaemon(ctx context.Context) error {
	var state *wire.State
	answers := func() bool {
		var err error
		if state, err = o.daemon.Status(ctx); state == nil { // any other failure is one that a new daemon would not mend
			return !errors.Is(err, client.ErrNoDaemon) && !errors.Is(err, client.ErrMismatch)
		}
		return state.Choice == o.settings.Digest()
	}
	if answers() && !o.hasNewAgent(state) {
		return nil
	}
	// One may be running even if nothing answered: a logout deletes the socket.
	if _, err := instance.Stop(ctx, o.paths); err != nil || answers() {
		return err
	}
	return instance.Start(ctx, o.paths, answers)
}

// hasNewAgent reports whether a restart, which would cut nothing off, would give the daemon this shell's ssh-agent.
func (o *owner) hasNewAgent(state *wire.State) bool {
	return state != nil && !state.Systemd && state.Running == 0 && o.paths.Agent != "" && o.paths.Agent != state.Agent
}
