package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cofre/internal/cli"
	"cofre/owner/doctor"
	"cofre/vault"
	"cofre/vault/backend"
	"cofre/vault/secretservice"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Find what is broken and how to mend it; exit 1 if anything is",
		Long: `Check the programs, the daemon, the vault and its entries, and give a fix beside
each problem. Show the policy and the pinned host key in force for each entry.
With a NAME, try that entry's login step by step instead.

For a vault file it asks for the master password. With no terminal, it checks
only the entries that the agent can see.`,
		Example: `  cofre doctor
  cofre doctor servidor-x`,
		Args: operands(0, 1),
	}
	o := a.newOwner(command)
	// In place of the owner's: a broken config is a finding, and no choice is recorded.
	var configErr error
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		o.settings, configErr = backend.Resolve(command.Context(), a.paths, a.bus)
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, report := command.Context(), &doctor.Report{Out: os.Stdout}
		if cli.UnderSudo() {
			report.Note(cli.SudoAdvice)
		}
		if len(args) == 0 {
			report.Programs()
			report.Agents(o.paths)
		}
		switch {
		case configErr != nil:
			report.Fail("config: %v", configErr)
			report.Fix("correct it, or delete it and run `cofre use`")
		case len(args) == 0:
			o.checkAll(ctx, report)
		default:
			source, err := o.readOnly()
			if err != nil {
				return err
			}
			state, _ := o.daemon.Status(ctx)
			report.Login(ctx, source, args[0], doctor.Route{Client: o.direct(), SSHConfig: o.paths.SSHConfig(), Daemon: state})
		}
		if report.Broken > 0 {
			return fmt.Errorf("%s to mend", cli.Count(report.Broken, "problem"))
		}
		return nil
	}
	return command
}

func (o *owner) checkAll(ctx context.Context, report *doctor.Report) {
	state, refused := o.daemon.Status(ctx)
	report.Daemon(state, refused, o.settings)
	if !report.Vault(ctx, o.settings, o.bus) {
		return
	}
	service, daemonLocked := o.settings.IsService(), state != nil && state.Locked
	if !service && daemonLocked {
		report.Locked(vault.ErrLocked)
	}
	if !service && !o.canAsk() {
		if entries, err := o.daemon.List(ctx); err == nil {
			report.Listed(entries)
		}
		report.Note("pinned host keys, skipped entries, aliases and weak passwords were not looked for; that takes a terminal, for the master password")
		return
	}

	source, err := o.readOnly()
	if err == nil {
		err = report.Entries(ctx, source, o.paths.SSHConfig())
	}
	switch holder, absent := secretservice.FindHolder(ctx, o.bus); {
	case err == nil && service && daemonLocked:
		report.OutOfReach(refused)
	case err == nil:
	case errors.Is(err, secretservice.ErrUnavailable) && absent == nil && !holder.IsKeePassXC():
		report.Usurper(holder)
	case errors.Is(err, vault.ErrLocked) && !errors.Is(err, secretservice.ErrUnavailable):
		report.Locked(err)
	default:
		report.Fail("entries: %v", err)
	}
}
