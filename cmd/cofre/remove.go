package main

import "github.com/spf13/cobra"

func (a *app) removeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Move an entry to the vault's recycle bin",
		Example: "  cofre remove servidor-x",
		Args:    operands(1, 1),
	}
	o := a.newOwner(command)
	o.registerYes(command, "do not ask, even if the vault has no recycle bin")
	command.RunE = func(_ *cobra.Command, args []string) error { return o.editing().Remove(args[0]) }
	return command
}
