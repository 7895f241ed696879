package main

import (
	"net"
	"os/exec"
	"path/filepath"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const sshMCP = "ssh-mcp@2.11.0"

// mcpRun times a tool call, from a client whose server has started already.
func mcpRun(b *bench) []row {
	const what = "MCP `run` of `true`, 40ms"
	trials := []trial{
		b.toolCall(b.cofre.Command("cofre", "mcp"), "run", map[string]string{"name": b.far.name, "command": "true"}),
		b.rested(b.far, b.controlMaster(b.far)),
	}
	if _, err := exec.LookPath("npm"); err != nil {
		b.t.Logf("%s is left out, for want of npm", sshMCP)
	} else {
		trials = append(trials, b.toolCall(b.sshMCP(), "run-command", map[string]string{"command": "true"}))
	}
	took := inTurn(21, trials...)
	rows := []row{race(what, "ControlMaster", took[0], took[1], milliseconds).atLeast(1.9)}
	if len(took) > 2 {
		rows = append(rows, race(what, "ssh-mcp", took[0], took[2], milliseconds).atLeast(1.8))
	}
	return rows
}

// npmInstall installs a package in a new scratch folder, which it returns.
func (b *bench) npmInstall(name string) string {
	dir := b.folder("npm")
	b.output("", "npm", "install", "--prefix", dir, "--cache", filepath.Join(dir, "cache"), "--ignore-scripts", "--no-audit", name)
	return dir
}

func (b *bench) sshMCP() *exec.Cmd {
	dir := b.npmInstall(sshMCP)
	host, port, err := net.SplitHostPort(b.far.addr)
	b.check(err)
	cmd := b.cofre.Command(filepath.Join(dir, "node_modules/.bin/ssh-mcp"), "--host="+host, "--port="+port, "--user="+b.server.User.Name, "--group=dev")
	cmd.Env = append(cmd.Env, "SSH_MCP_PASSWORD="+b.server.User.Password)
	return cmd
}

func (b *bench) toolCall(server *exec.Cmd, tool string, arguments map[string]string) trial {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(b.ctx, &sdk.CommandTransport{Command: server}, nil)
	b.check(err)
	b.t.Cleanup(func() { _ = session.Close() })
	return func() time.Duration {
		b.far.rest()
		start := time.Now()
		result, err := session.CallTool(b.ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		b.check(err)
		if result.IsError {
			b.t.Fatalf("%s: %+v", tool, result.Content[0])
		}
		return time.Since(start)
	}
}
