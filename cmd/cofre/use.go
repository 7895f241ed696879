package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/internal/config"
	"cofre/internal/fault"
	"cofre/internal/instance"
	"cofre/vault/kdbx"
	"cofre/vault/secretservice"
)

func (a *app) useCommand() *cobra.Command {
	var keyFile string
	command := &cobra.Command{
		Use:   "use FILE|secret-service",
		Short: "Choose which vault cofre uses",
		Long: `Choose which vault cofre uses, and stop the daemon if it has another.

In a file, the agent sees only the group that the vault exposes to the Secret
Service, or else its group called cofre. secret-service is KeePassXC, or any
other provider; of the others, only items with a Title and a URL are used.`,
		Example: `  cofre use ~/Passwords.kdbx --key-file ~/Passwords.keyx
  cofre use secret-service`,
		Args: operands(1, 1),
	}
	command.Flags().StringVar(&keyFile, "key-file", "", "the `file` that, with the master password, opens the vault; \"\" for none")
	command.RunE = func(command *cobra.Command, args []string) error {
		if strings.EqualFold(args[0], config.SecretService) {
			return a.useService(command.Context(), keyFile)
		}
		choice, err := fileChoice(args[0], keyFile)
		if err != nil {
			return fault.Locked.Wrap(err)
		}
		if before, _ := config.Load(a.paths); before.Vault == choice.Vault && !command.Flags().Changed("key-file") {
			choice.KeyFile = before.KeyFile
		}
		return a.use(command.Context(), choice)
	}
	return command
}

func fileChoice(file, keyFile string) (choice config.Choice, err error) {
	if choice.Vault, err = filepath.Abs(file); err == nil && keyFile != "" {
		choice.KeyFile, err = filepath.Abs(keyFile)
	}
	if err != nil {
		return choice, err
	}
	return choice, kdbx.Check(kdbx.Source{Path: choice.Vault, KeyFile: choice.KeyFile})
}

func (a *app) useService(ctx context.Context, keyFile string) error {
	if keyFile != "" {
		return fault.Usage.Errorf("over the Secret Service, it is KeePassXC that takes the key file")
	}
	if err := a.use(ctx, config.Choice{Vault: config.SecretService}); err != nil {
		return err
	}
	if holder, err := secretservice.FindHolder(ctx, a.bus); err != nil {
		cli.Say("chosen, but out of reach for now: %v", err)
	} else if !holder.IsKeePassXC() {
		cli.Say("the Secret Service is held by %v; cofre uses its items that have a Title and a URL", holder)
	}
	return nil
}

func (a *app) use(ctx context.Context, choice config.Choice) error {
	before, _ := config.Load(a.paths) // Choose tells of a fault that it does not mend
	if err := config.Choose(a.paths, choice); err != nil || before.Chosen && before.Choice == choice {
		return err
	}
	stopped, err := instance.Stop(ctx, a.paths)
	if stopped {
		cli.Say("stopped the daemon, which had another vault; `cofre unlock` opens this one")
	}
	return err
}
