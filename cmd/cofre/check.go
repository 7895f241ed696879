package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/internal/linelimit"
	"cofre/internal/printable"
)

func (a *app) checkCommand() *cobra.Command {
	var sudo, stdin bool
	command := &cobra.Command{
		Use:   "check NAME COMMAND...",
		Short: "Show whether the policy allows a command or a request, and run nothing",
		Long: `Print allow, ask or deny, and on the next line the reason. Nothing runs, and nobody is asked.

For an API, give a method and a path. For a secret, give the server that would get it.`,
		Example: `  cofre check servidor-x "systemctl restart nginx"
  cofre check --stdin servidor-x "mysql shop" < cleanup.sql
  cofre check dns "POST /zones"
  cofre check loja-db loja`,
		Annotations: map[string]string{ownStatuses: `
Exit statuses:
  0     there is a verdict, whatever it is
  1     stdin could not be read
  2     wrong usage
  253   no such entry, ambiguous, or unusable
  254   the vault is locked, or no daemon runs
`},
		Args: operands(2, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			request := wire.Check{Run: wire.Run{Entry: args[0], Command: wire.Text(strings.Join(args[1:], " ")), Sudo: sudo}}
			if stdin {
				script, err := io.ReadAll(io.LimitReader(os.Stdin, linelimit.MaxBytes+1))
				if err != nil {
					return err
				}
				if len(script) > linelimit.MaxBytes {
					return fault.Usage.New("--stdin takes less than 128 KiB", "check the script in parts")
				}
				request.Stdin = new(wire.Text(script))
			}
			check, err := a.daemon.Check(command.Context(), request)
			if err == nil {
				_, err = fmt.Printf("%s\n%s\n", check.Verdict, printable.Line(check.Reason))
			}
			return err
		},
	}
	command.Flags().BoolVar(&sudo, "sudo", false, "as with cofre-ssh --sudo")
	command.Flags().BoolVar(&stdin, "stdin", false, "judge the script or the SQL on stdin too, as cofre-ssh does")
	command.Flags().SetInterspersed(false)
	return command
}
