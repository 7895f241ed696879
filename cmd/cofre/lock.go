package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"cofre/broker/client"
	"cofre/internal/cli"
	"cofre/internal/instance"
)

const lockAnswerTimeout = 3 * time.Second

func (a *app) lockCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "lock",
		Short:   "Lock the vault, and cut off every running command",
		Long:    "Lock the vault, and cut off every running command.\n\nOver the Secret Service, this locks KeePassXC's databases too.",
		Example: "  cofre lock",
		Args:    operands(0, 0),
		RunE:    func(command *cobra.Command, _ []string) error { return a.lock(command.Context()) },
	}
}

// lock must work whatever state the daemon is in: one that cannot be asked is stopped.
func (a *app) lock(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, lockAnswerTimeout)
	defer cancel()
	notice, err := a.daemon.Lock(asking)
	if err == nil {
		if notice != "" {
			cli.Say("%s", notice)
		}
		return nil
	}
	// KeePassXC first: systemd would start another daemon, which would find it unlocked.
	var storeErr error
	if o := (&owner{app: a}); o.load(ctx) == nil {
		locking, cancel := context.WithTimeout(ctx, lockAnswerTimeout)
		defer cancel()
		storeErr = o.store.Lock(locking)
	}
	stopped, stopErr := instance.Stop(ctx, a.paths)
	// Under sudo, the daemon that was meant is another user's, and still unlocked.
	if stopped || errors.Is(err, client.ErrNoDaemon) && !cli.UnderSudo() {
		err = nil
	}
	return cmp.Or(stopErr, storeErr, err)
}
