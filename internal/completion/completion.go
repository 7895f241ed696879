// Package completion connects bash, zsh and fish to a cobra command. Unlike
// cobra's own scripts, these never evaluate the command line or a candidate,
// so an entry's title stays text whatever it holds.
package completion

import (
	"embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed cofre.bash cofre.zsh cofre.fish
var scripts embed.FS

// Script returns the code that has a shell complete all of cofre's programs.
func Script(shell string) ([]byte, error) { return scripts.ReadFile("cofre." + shell) }

// A Finder returns the root command for the finished words of a line, of which the first is a program's name.
type Finder func(words []string) *cobra.Command

// An offer is what may stand in place of the last word.
type offer struct {
	candidates     []cobra.Completion
	files, noSpace bool
}

// Answer returns a script's answer: a line with "files", "nospace", both or
// neither, and then one candidate a line. bash gives the line up to the cursor
// and the part of it that will be replaced; the others give words.
func Answer(find Finder, shell string, args []string) (string, error) {
	answer := complete
	if shell == "bash" {
		answer = completeBash
	}
	o, err := answer(find, args)
	var options []string
	if o.files {
		options = append(options, "files")
	}
	if o.noSpace {
		options = append(options, "nospace")
	}
	return strings.Join(slices.Insert(o.candidates, 0, strings.Join(options, " ")), "\n") + "\n", err
}

func complete(find Finder, words []string) (offer, error) {
	if len(words) < 2 {
		return offer{}, nil
	}
	root := find(words[:len(words)-1])
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(slices.Concat([]string{cobra.ShellCompRequestCmd}, words[1:]))
	if err := root.Execute(); err != nil {
		return offer{}, err
	}
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	number, err := strconv.Atoi(strings.TrimPrefix(lines[len(lines)-1], ":"))
	if err != nil {
		return offer{}, fmt.Errorf("no completion directive: %w", err)
	}
	directive := cobra.ShellCompDirective(number)
	o := offer{lines[:len(lines)-1], directive&cobra.ShellCompDirectiveNoFileComp == 0, directive&cobra.ShellCompDirectiveNoSpace != 0}
	if flag, _, joined := strings.Cut(words[len(words)-1], "="); joined && strings.HasPrefix(flag, "-") {
		for i := range o.candidates {
			o.candidates[i] = flag + "=" + o.candidates[i]
		}
	}
	return o, nil
}
