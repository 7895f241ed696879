package sandbox

import (
	"os"
	"slices"
	"testing"

	"cofre/internal/paths"
)

func TestAClientsVariableOpensNothing(t *testing.T) {
	top := paths.Resolve(t.TempDir())
	for _, folder := range []string{"/home", "/project", "/moved/.gemini"} {
		if err := os.MkdirAll(top+folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(top + "/project")
	for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(variable, top+"/moved")
	}
	f := folders{top + "/home", top + "/config", top + "/data", top + "/state", top + "/cache"}
	var open []string
	for _, program := range []string{"claude", "codex", "copilot", "cursor-agent", "gemini", "opencode"} {
		var err error
		if open, err = (Sandbox{Command: []string{program}}).writable(f); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{
		top + "/project", f.home + "/.claude", f.home + "/.claude.json", f.home + "/.codex", f.home + "/.copilot", f.cache + "/copilot",
		f.home + "/.cursor", f.home + "/.gemini", f.config + "/opencode", f.data + "/opencode", f.state + "/opencode", f.cache + "/opencode",
	}
	if !slices.Equal(open, want) {
		t.Errorf("writable: %q", open)
	}
}
