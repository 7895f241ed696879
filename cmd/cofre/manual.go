//go:build manual

package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// With the tag "manual", the program only writes the man pages into the folder
// that its argument names. The tag keeps the Markdown libraries out of cofre.
func init() {
	for _, root := range new(app).programs() {
		root.DisableAutoGenTag = true
		root.InitDefaultVersionFlag()
		helpToMarkdown(root)
		cobra.CheckErr(doc.GenManTree(root, &doc.GenManHeader{Source: "cofre", Manual: "User Commands"}, os.Args[1]))
	}
	os.Exit(0)
}

var (
	// helpBlock matches a run of indented lines, or else one line of prose.
	helpBlock = regexp.MustCompile(`(?m)(^  .*\n)+|^.+\n`)
	markup    = regexp.MustCompile("[\\\\`*_<\\[]")
)

// helpToMarkdown rewrites the descriptions of a command and its subcommands, which
// cobra reads as Markdown, and adds the exit statuses.
func helpToMarkdown(command *cobra.Command) {
	convert := func(text string) string {
		text = strings.ReplaceAll(text, "…", "...") // groff does not read UTF-8 by default
		return helpBlock.ReplaceAllStringFunc(text+"\n", func(block string) string {
			if strings.HasPrefix(block, "  ") {
				return "\n```\n" + block + "```\n\n"
			}
			return markup.ReplaceAllString(block, `\$0`)
		})
	}
	exits := strings.TrimPrefix(strings.TrimSpace(cmp.Or(command.Annotations[ownStatuses], statuses)), "Exit statuses:\n")
	command.Long = convert(cmp.Or(command.Long, command.Short)) + "\n# EXIT STATUS\n" + convert(exits)
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		var placeholder string
		if placeholder, flag.Usage = pflag.UnquoteUsage(flag); placeholder != "" {
			flag.DefValue = strings.ToUpper(placeholder) // cobra prints it after the flag
		}
	})
	for _, child := range command.Commands() {
		helpToMarkdown(child)
	}
}
