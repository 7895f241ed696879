package main

import (
	"strings"

	"github.com/spf13/cobra"

	"cofre/internal/fault"
	"cofre/owner/edit"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME USER@HOST[:PORT]",
		Short: "Add a server to the vault, once its login works",
		Long: `Add a server to the vault, and make the default vault if there is none.

It logs in first, and saves nothing if that fails. The entry pins the host key
that the server showed. Without --key or --agent, it asks for the password.`,
		Example: `  cofre add servidor-x deploy@example.com
  cofre add web root@203.0.113.7:2222 --key ~/.ssh/id_ed25519`,
		Args: operands(2, 2),
	}
	command.ValidArgsFunction = cobra.NoFileCompletions // its NAME is a new one
	o := a.newOwner(command)
	var server edit.Server
	command.Flags().StringVar(&server.KeyFile, "key", "", "log in with the private key in this `file`, which is copied into the vault")
	command.Flags().BoolVar(&server.Agent, "agent", false, "log in with a key that ssh-agent holds")
	command.Flags().StringVar(&server.Jump, "jump", "", "reach it through this `entry`")
	command.Flags().BoolVar(&server.Legacy, "legacy", false, "allow SHA-1 and CBC algorithms, for an old device")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fault.WithHint(err, "ssh's flags are not taken: write a port as USER@HOST:PORT, and a key as --key FILE")
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		server.Address = args[1]
		return o.editing().Add(command.Context(), strings.TrimSpace(args[0]), server)
	}
	return command
}
