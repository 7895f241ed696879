//go:build agents

package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

func TestMCPInspector(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "mcp-inspector")
	inspector, err := exec.LookPath("mcp-inspector")
	must(t, err)
	server := testrig.StartSSHD(t)
	u := newUser(t)
	u.writeVault(login("web", server, server.User))
	u.unlock()

	inspect := func(args ...string) []byte {
		var stderr strings.Builder
		cmd := u.command(inspector, append([]string{"--cli", filepath.Join(bin, "cofre"), "mcp", "--method"}, args...)...)
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s%s", cmd.Args, err, output, &stderr)
		}
		return output
	}
	wantText(t, string(inspect("tools/list")), `"write_file"`)

	var result struct{ StructuredContent toolResult }
	must(t, json.Unmarshal(inspect("tools/call", "--tool-name", "run",
		"--tool-arg", "name=web", "--tool-arg", "command=id -un; cat", "--tool-arg", "stdin=it is "+server.User.Password), &result))
	wantText(t, result.StructuredContent.Stdout, server.User.Name+"\nit is COFRE_MASKED_")
}
