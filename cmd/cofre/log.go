package main

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cofre/broker/audit"
	"cofre/internal/cli"
	"cofre/vault"
)

type logOptions struct {
	name           string
	since          time.Duration
	follow, asJSON bool
}

func (a *app) logCommand() *cobra.Command {
	var options logOptions
	command := &cobra.Command{
		Use:   "log [NAME]",
		Short: "Show what the agent did, what was refused, and who approved",
		Example: `  cofre log
  cofre log servidor-x --since 1h --follow`,
		Args: operands(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.name = args[0]
			}
			return a.log(command.Context(), options)
		},
	}
	command.Flags().Func("since", "only the last `time`, such as 1h or 7d", func(text string) (err error) {
		options.since, err = cli.ParseTime(text)
		return err
	})
	command.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on showing new records")
	command.Flags().BoolVar(&options.asJSON, "json", false, "print the records as they are stored, one a line")
	return command
}

func (a *app) log(ctx context.Context, options logOptions) error {
	out := bufio.NewWriter(os.Stdout)
	table := audit.Table{Out: out}
	var start time.Time
	if options.since > 0 {
		start = time.Now().Add(-options.since)
	}
	name := vault.Fold(options.name)
	// An entry is recorded as group/title while another has its title.
	isNamed := func(entry string) bool { return strings.HasSuffix("/"+vault.Fold(entry), "/"+name) }
	err := audit.Reader{
		Path: a.paths.Audit(), Follow: options.follow,
		Each: func(record audit.Record, line []byte) {
			if record.Time.Before(start) || name != "" && !slices.ContainsFunc(record.Names(), isNamed) {
				return
			}
			if options.asJSON {
				_, _ = out.Write(line)
			} else {
				table.Add(record)
			}
		},
		CaughtUp: func() {
			table.Flush()
			_ = out.Flush() // its error stays, for the last Flush
		},
	}.Read(ctx)
	return cmp.Or(err, out.Flush())
}
