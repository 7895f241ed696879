package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the table of commands in docs/commands.md")

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// allCommands returns the thin clients, then cofre and its visible subcommands.
func allCommands() (all []*cobra.Command) {
	var add func(*cobra.Command)
	add = func(command *cobra.Command) {
		command.InitDefaultHelpFlag()
		command.InitDefaultVersionFlag()
		all = append(all, command)
		for _, child := range command.Commands() {
			if child.IsAvailableCommand() {
				add(child)
			}
		}
	}
	programs := new(app).programs()
	for _, root := range slices.Concat(programs[1:], programs[:1]) {
		add(root)
	}
	return all
}

func TestTheReferenceIsTheHelp(t *testing.T) {
	table := "| command | does | flags |\n|---|---|---|\n"
	var above []string
	for _, command := range allCommands() {
		var flags []string
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if value, _ := pflag.UnquoteUsage(f); f.Name != "help" && !f.Hidden {
				flags = append(flags, "`"+strings.TrimSpace(strings.TrimPrefix("-"+f.Shorthand+", ", "-, ")+"--"+f.Name+" "+strings.ToUpper(value))+"`")
			}
		})
		usage := strings.NewReplacer(" [flags]", "", "|", `\|`).Replace(command.UseLine())
		summary, listed := command.Short, strings.Join(flags, " ")
		if usage == "cofre" {
			summary = "List the commands"
		}
		if slices.Equal(flags, above) && len(flags) > 2 {
			listed = "the same"
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", usage, summary, listed)
		above = flags
	}
	const path = "../../docs/commands.md"
	written := readPage(t, path)
	if *update {
		current := regexp.MustCompile(`(?s)<!-- from --help -->\n.*<!-- end -->`).ReplaceAllLiteralString(written, "<!-- from --help -->\n"+table+"<!-- end -->")
		if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(written, table) {
		t.Errorf("%s differs from --help; run this test with -update", path)
	}
}

func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	commands := allCommands()
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("the docs are missing")
	}
	for _, path := range slices.Concat(top, docs) {
		for _, span := range regexp.MustCompile("`(cofre(?: [a-z]|-ssh|-lista)[^`]*)`").FindAllStringSubmatch(readPage(t, path), -1) {
			named := new(cobra.Command)
			for _, command := range commands {
				if strings.HasPrefix(span[1]+" ", command.CommandPath()+" ") {
					named = command
				}
			}
			if named.CommandPath() == "cofre" {
				t.Errorf("%s: there is no command %s", path, span[0])
			}
			// What stands in quotes is the server's command, with flags of its own.
			own := regexp.MustCompile(`"[^"]*"`).ReplaceAllString(span[1], "")
			for _, used := range regexp.MustCompile(`[ \[]--([a-z-]+)`).FindAllStringSubmatch(own, -1) {
				if named.Flag(used[1]) == nil {
					t.Errorf("%s: %s has no flag --%s", path, named.CommandPath(), used[1])
				}
			}
		}
	}
}
