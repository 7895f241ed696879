package main

import (
	"github.com/spf13/cobra"

	"cofre/agent/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve the Model Context Protocol on stdin and stdout",
		Long: `Serve the Model Context Protocol on stdin and stdout, for an agent that has no
shell, or whose sandbox blocks the daemon's socket. The agent's client starts it.

Its tools list the servers, run commands, read and write files, and follow jobs.
The policy, the masks and the audit log apply as they do to cofre-ssh.`,
		Args: operands(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return mcp.Serve(command.Context(), a.daemon) },
	}
}
