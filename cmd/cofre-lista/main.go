// Command cofre-lista lists the servers that cofre-ssh can reach.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/internal/cli"
	"cofre/internal/printable"
	"cofre/internal/usage"
)

func main() { os.Exit(cli.Report(run())) }

func run() error {
	var flags usage.ListaFlags
	program := usage.Lista(&flags)
	if done, err := program.Parse(); done {
		return err
	}
	if program.Flags.NArg() > 0 {
		return cli.Usagef("cofre-lista", "cofre-lista takes no arguments")
	}

	daemon, err := client.New()
	if err != nil {
		return err
	}
	entries, err := daemon.List(context.Background())
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.PrintJSON(entries)
	case len(entries) == 0:
		cli.Say("the vault exposes no servers; the owner can add one with `cofre add` in another terminal")
	}
	return printTable(entries, flags.Long)
}

func printTable(entries []wire.Entry, long bool) error {
	width := 0
	for _, entry := range entries {
		width = max(width, utf8.RuneCountInString(printable.Line(entry.Name)))
	}
	out := bufio.NewWriter(os.Stdout)
	for _, entry := range entries {
		line, detail := printable.Line(entry.Name), strings.TrimSpace(fmt.Sprintf("%-9s  sudo=%-9s  %s", entry.Policy, entry.Sudo, entry.Description))
		if entry.Problem != "" {
			detail = "unusable: " + entry.Problem
		}
		if long {
			line = fmt.Sprintf("%-*s  %s", width, line, printable.Line(detail))
		}
		_, _ = fmt.Fprintln(out, line)
	}
	return out.Flush()
}
