package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/internal/completion"
	"cofre/internal/usage"
)

func (a *app) completionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Long: `Print a shell's completion script for cofre, cofre-ssh and cofre-lista.
The names of entries are offered while the vault is unlocked.

The package and make install put it where shells look for it.`,
		Example: `  source <(cofre completion bash)
  source <(cofre completion zsh)    # after compinit
  cofre completion fish | source`,
		Args:      operands(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(command *cobra.Command, args []string) error {
			script, err := completion.Script(args[0])
			if err != nil {
				return cli.Usagef(command.CommandPath(), "there is no script for %q; name bash, zsh or fish", args[0])
			}
			_, err = os.Stdout.Write(script)
			return err
		},
	}
	command.AddCommand(&cobra.Command{
		Use: "answer SHELL WORD...", Hidden: true, DisableFlagParsing: true, Args: operands(1, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			answer, err := completion.Answer(a.completable, args[0], args[1:])
			if err == nil {
				_, err = fmt.Print(answer)
			}
			return err
		},
	})
	return command
}

// completable returns the commands of the program that a line's finished words start with, ready to offer candidates.
func (a *app) completable(words []string) *cobra.Command {
	a.pastDashes = slices.Contains(words, "--")
	programs := a.programs()
	named := slices.IndexFunc(programs, func(root *cobra.Command) bool { return root.Name() == filepath.Base(words[0]) })
	root := programs[max(named, 0)] // any other name is an alias of cofre
	root.CompletionOptions.DisableDefaultCmd = true
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	a.offerCandidates(root)
	return root
}

// programs returns the root commands of cofre and of the thin clients.
func (a *app) programs() []*cobra.Command {
	return []*cobra.Command{a.rootCommand(), thinClient(usage.Lista(new(usage.ListaFlags))), thinClient(usage.SSH(new(usage.SSHFlags)))}
}

// thinClient describes a thin client to cobra. The command is never run.
func thinClient(program *usage.Program) *cobra.Command {
	command := &cobra.Command{
		Use: program.Synopsis[0], Short: program.Short, Long: program.Long, Example: program.Example,
		Annotations: map[string]string{ownStatuses: program.Statuses},
		Args:        cobra.ArbitraryArgs,
	}
	command.Flags().SortFlags = false
	command.Flags().SetInterspersed(false)
	command.Flags().AddFlagSet(program.Flags)
	return command
}
