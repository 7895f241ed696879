package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
)

func (a *app) removeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Move an entry to the vault's recycle bin",
		Example: "  cofre remove servidor-x",
		Args:    operands(1, 1),
	}
	o := a.newOwner(command)
	o.registerYes(command, "do not ask, even if the vault has no recycle bin")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if o.settings.IsService() {
			return inKeePassXC("delete %q, or move it out of the exposed group", args[0])
		}
		file, err := o.open()
		if err != nil {
			return err
		}
		entry, err := o.lookup(file, args[0])
		if err != nil {
			return err
		}
		if !file.HasRecycleBin() {
			cli.Say("this vault's recycle bin is turned off, so %q will be deleted for good", entry.Name)
			if err := o.confirm("Delete it?"); err != nil {
				return fmt.Errorf("not removed; %w", err)
			}
		}
		return o.saveIfWhole(file, func() error { return file.Remove(entry.ID) })
	}
	return command
}
