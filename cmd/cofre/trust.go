package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cofre/broker/dial"
	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/vault"
	"cofre/vault/kdbx"
)

func (a *app) trustCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trust NAME",
		Short: "Pin the host key that a server shows now",
		Long: `Pin the host key that a server shows now, in place of any earlier one.

A key changes when a server is reinstalled, and also when someone stands between
you and it. Compare the fingerprint with the one on the server's own console:
  ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub`,
		Example: "  cofre trust servidor-x",
		Args:    operands(1, 1),
	}
	o := a.newOwner(command)
	o.registerYes(command, "pin the key without asking, even if it has changed")
	command.RunE = func(command *cobra.Command, args []string) error { return o.trust(command.Context(), args[0]) }
	return command
}

func (o *owner) trust(ctx context.Context, name string) error {
	entry, file, err := o.find(ctx, name)
	if err != nil {
		return err
	}
	key, err := o.direct().HostKey(ctx, entry)
	if err != nil {
		return fault.Connection.Errorf("%s: %w", entry.Address, dial.WithAdvice(entry, err))
	}
	shown, pinned := key.Fingerprint, entry.Settings.HostKeys
	if slices.Contains(pinned, shown) {
		cli.Say("%q already pins the host key that it shows, %s", entry.Name, shown)
		return nil
	}
	if len(pinned) > 0 {
		cli.Say("%q was pinned to %s", entry.Name, strings.Join(pinned, ", "))
	} else if key.Changed {
		cli.Say("known_hosts has another key for %q", entry.Name)
	}
	cli.Say("%s now shows %s", entry.Address.HostPort(), shown)
	if file == nil {
		return explainSet(entry.Name, vault.Attribute{Name: vault.AttrHostKey, Value: shown})
	}
	o.yes = o.yes || o.fromStdin && !key.Changed // a login would accept this key too
	if err := o.confirm("Trust it?"); err != nil {
		return fmt.Errorf("not trusted; %w", err)
	}
	if err := pin(file, entry, shown); err != nil {
		return err
	}
	if err := o.save(file); err != nil {
		return err
	}
	cli.Say("%q now pins that key", entry.Name)
	return nil
}

func pin(file *kdbx.File, entry *vault.Entry, fingerprint string) error {
	return file.SetAttribute(entry.ID, vault.Attribute{Name: vault.AttrHostKey, Value: fingerprint})
}
