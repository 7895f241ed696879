package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/systemd"
	"cofre/vault/backend"
)

func (a *app) setupSystemdCommand() *cobra.Command {
	var remove bool
	command := &cobra.Command{
		Use:   "systemd",
		Short: "Have systemd start the daemon when it is needed",
		Long: `Install and enable the user units cofre.socket and cofre.service, so that the
first cofre-lista or cofre-ssh starts the daemon.

The units name this program by its real path, and this shell's XDG folders: run
it again if those move. It also gives systemd this shell's SSH_AUTH_SOCK, until
you log out. A running daemon is replaced, which locks a .kdbx.`,
		Example: `  cofre setup systemd
  cofre setup systemd --remove`,
		Args: operands(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			manager, err := a.findManager(command.Context())
			if err != nil {
				return err
			}
			if remove {
				return removeUnits(command.Context(), manager)
			}
			return a.installUnits(command.Context(), manager)
		},
	}
	command.Flags().BoolVar(&remove, "remove", false, "stop the service and remove the units; the vault and its config stay")
	return command
}

func (a *app) findManager(ctx context.Context) (*systemd.Manager, error) {
	if a.paths.SocketGiven {
		return nil, errors.New("COFRE_SOCKET is set, but systemd listens only on the default socket, so nothing was changed; unset it and try again")
	}
	manager, err := systemd.Find(ctx, a.paths)
	if errors.Is(err, systemd.ErrNoManager) {
		err = fmt.Errorf("%w, so nothing was changed; run this from a full login, not su or sudo, or let `cofre unlock` start the daemon", err)
	}
	return manager, err
}

func (a *app) installUnits(ctx context.Context, manager *systemd.Manager) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	settings, err := backend.Resolve(ctx, a.paths, a.bus)
	if err == nil {
		err = backend.Remember(a.paths, settings.Choice)
	}
	if err != nil {
		return err
	}
	replaced, err := manager.Install(ctx, program)
	if err != nil {
		return err
	}
	note := ""
	if replaced {
		note = ", in place of the daemon that was running"
	}
	cli.Say("enabled cofre.socket in %s: systemd runs %s on demand%s", manager.Folder, program, note)
	return nil
}

func removeUnits(ctx context.Context, manager *systemd.Manager) error {
	switch removed, err := manager.Remove(ctx); {
	case err != nil:
		return err
	case removed:
		cli.Say("stopped the service and removed its units from %s; `cofre unlock` starts the daemon now", manager.Folder)
	default:
		cli.Say("there are no units of cofre's in %s, so nothing was changed", manager.Folder)
	}
	return nil
}
