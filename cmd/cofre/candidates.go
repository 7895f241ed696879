package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cofre/broker/wire"
	"cofre/internal/printable"
	"cofre/vault"
)

// completionTimeout is how long a Tab waits for the daemon.
const completionTimeout = 500 * time.Millisecond

// candidates returns what completes a placeholder of a usage line or a flag.
func (a *app) candidates(placeholder string) cobra.CompletionFunc {
	switch strings.ToUpper(strings.Trim(placeholder, "[].")) {
	case "NAME", "ENTRY":
		return a.names
	case "NAME:PATH":
		return a.remotes(cobra.ShellCompDirectiveNoFileComp)
	case "SRC", "DST":
		return a.remotes(cobra.ShellCompDirectiveDefault)
	case "SETTING":
		return settingNames
	case "FILE", "PATH", "SOURCE":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "FILE|SECRET-SERVICE":
		return cobra.FixedCompletions([]cobra.Completion{"secret-service"}, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

// offerCandidates has each command complete what its help says that it takes.
func (a *app) offerCandidates(command *cobra.Command) {
	for _, child := range command.Commands() {
		a.offerCandidates(child)
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		var placeholder string
		placeholder, flag.Usage = pflag.UnquoteUsage(flag)
		_ = command.RegisterFlagCompletionFunc(flag.Name, a.candidates(placeholder)) // fails if the command has registered its own
	})
	if command.ValidArgsFunction != nil {
		return
	}
	placeholders := slices.DeleteFunc(strings.Fields(command.Use), func(word string) bool { return word == strings.ToLower(word) })
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var placeholder string
		switch last := len(placeholders) - 1; {
		case command.Flags().Changed("each"): // it takes the place of NAME
		case len(args) <= last:
			placeholder = placeholders[len(args)]
		case last >= 0 && strings.Contains(placeholders[last], "..."):
			placeholder = placeholders[last]
		}
		return a.candidates(placeholder)(command, args, typed)
	}
}

func (a *app) names(command *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, entry := range a.typable(command.Context()) {
		names = append(names, described(entry.Name, entry.Description))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) remotes(files cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) (remotes []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, entry := range a.typable(command.Context()) {
			if name, _, remote := splitRemote(entry.Name + ":"); remote && name == entry.Name {
				remotes = append(remotes, described(name+":", entry.Description))
			}
		}
		return remotes, files | cobra.ShellCompDirectiveNoSpace
	}
}

// typable returns the entries whose names can be typed as an operand.
func (a *app) typable(ctx context.Context) []wire.Entry {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	// Asking a locked vault for its list would notify the owner.
	if _, err := a.daemon.Status(ctx); err != nil {
		return nil
	}
	entries, _ := a.daemon.List(ctx)
	return slices.DeleteFunc(entries, func(entry wire.Entry) bool {
		return strings.HasPrefix(strings.TrimSpace(entry.Name), "-") || entry.Name != printable.Line(entry.Name)
	})
}

func settingNames(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, setting := range vault.KnownSettings() {
		names = append(names, described(setting.Name, setting.Help))
	}
	return append(names, "address", "password", "sudo-password", "pin"), cobra.ShellCompDirectiveNoFileComp
}

func described(word, description string) cobra.Completion {
	return cobra.CompletionWithDesc(word, printable.Line(description))
}
