package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"cofre/broker/wire"
	"cofre/internal/printable"
)

func (a *app) checkCommand() *cobra.Command {
	var sudo bool
	command := &cobra.Command{
		Use:   "check NAME COMMAND...",
		Short: "Tell what the policy makes of a command or a request, and run nothing",
		Long: `Print allow, ask or deny, and on the next line the reason. Nothing runs, and nobody is asked.

For an API, give a method and a path. For a secret, give the server that would get it.`,
		Example: `  cofre check servidor-x "systemctl restart nginx"
  cofre check dns "POST /zones"
  cofre check loja-db loja`,
		Args: operands(2, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			check, err := a.daemon.Check(command.Context(), wire.Run{Entry: args[0], Command: wire.Text(strings.Join(args[1:], " ")), Sudo: sudo})
			if err == nil {
				_, err = fmt.Printf("%s\n%s\n", check.Verdict, printable.Line(check.Reason))
			}
			return err
		},
	}
	command.Flags().BoolVar(&sudo, "sudo", false, "as with cofre-ssh --sudo")
	command.Flags().SetInterspersed(false)
	return command
}
