package main

import "github.com/spf13/cobra"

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
	command.RunE = func(command *cobra.Command, args []string) error {
		return o.editing().Trust(command.Context(), args[0])
	}
	return command
}
