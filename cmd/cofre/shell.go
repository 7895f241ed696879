package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cofre/broker/dial"
	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/sshexec"
	"cofre/vault"
)

// plainScreen undoes what a program that was cut off may have left on: the
// other screen, a hidden cursor, mouse reports, bracketed paste and colours.
const plainScreen = "\x1b[?1047l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[m\r\n"

func (a *app) shellCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "shell NAME",
		Short: "Open a terminal on a server, for yourself",
		Long: `Open an interactive shell on a server, and exit with its status. No policy applies
and nothing is masked, so it is for the owner: it takes a terminal and the master
password or, over the Secret Service, the PIN (the password of the entry named cofre).

The audit log gets its start and its end, and nothing that is typed or shown.`,
		Example: "  cofre shell servidor-x",
		Args:    operands(1, 1),
	}
	o := a.newOwner(command)
	_ = command.Flags().MarkHidden("password-stdin")
	command.RunE = func(command *cobra.Command, args []string) error {
		if o.fromStdin || !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stdout) {
			return fault.Usage.New("a shell is for the owner, who must open it in another terminal and type the password there",
				"a command runs with `cofre-ssh NAME COMMAND`")
		}
		entry, err := o.store.FindAsOwner(command.Context(), args[0])
		if err != nil {
			return err
		}
		return o.shell(command.Context(), entry)
	}
	return command
}

func (o *owner) shell(ctx context.Context, entry *vault.Entry) error {
	// Caught, so that none of them leaves the terminal raw.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer stop()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	before, err := term.GetState(syscall.Stdin)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(syscall.Stdin, before) }()

	exit, err := o.direct().Shell(ctx, entry, sshexec.Terminal{
		Type: cmp.Or(os.Getenv("TERM"), "dumb"), Size: windowSize, Resized: resized, Keys: os.Stdin, Screen: os.Stdout,
		OnNewHost: func(name, fingerprint string) { cli.Say("%s", dial.NewHostNotice(name, fingerprint)) },
		Prepare: func() error {
			_, err := term.MakeRaw(syscall.Stdin)
			return err
		},
	})
	if _, cut := errors.AsType[*sshexec.InterruptedError](err); cut {
		_, _ = os.Stdout.WriteString(plainScreen)
	}
	if err == nil && exit.Status != 0 {
		return &cli.ExitError{Status: exit.Status, Err: fmt.Errorf("the shell on %q ended with status %d", entry.Name, exit.Status)}
	}
	return err
}

// windowSize is zero if unknown, which SSH allows.
func windowSize() sshexec.Size {
	columns, rows, _ := term.GetSize(syscall.Stdout)
	return sshexec.Size{Columns: uint32(columns), Rows: uint32(rows)}
}
