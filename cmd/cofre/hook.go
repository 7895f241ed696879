package main

import (
	"os"

	"github.com/spf13/cobra"

	"cofre/agent/hook"
)

func (*app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Keep a pasted password out of the chat (run by the coding client)",
		Long: `Read the JSON of a UserPromptSubmit event from Claude Code or Codex, and block
the prompt if it holds a password, key or token. It needs no daemon.

To send a blocked prompt anyway, add ` + hook.Override + ` to it.`,
		Example:     `  echo '{"hook_event_name":"UserPromptSubmit","prompt":"hello"}' | cofre hook`,
		Annotations: map[string]string{ownStatuses: "\nThe verdict is the JSON on stdout, so a blocked prompt exits 0 too.\n"},
		Args:        operands(0, 0),
		RunE:        func(*cobra.Command, []string) error { return hook.Answer(os.Stdin, os.Stdout) },
	}
}
