package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// hookFiles says where each client's guard goes, from the home.
var hookFiles = map[string]string{
	"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "copilot": ".copilot/hooks/cofre.json",
	"opencode": ".config/opencode/plugins/cofre.js",
	"gemini":   ".gemini/extensions/cofre/hooks/hooks.json", "cursor": ".cursor/hooks.json",
}

func TestEveryClientGetsTheGuardAndItsLossShows(t *testing.T) {
	for _, c := range Clients() {
		m := scratchMachine(t)
		file := filepath.Join(m.Home, hookFiles[c.Name])
		check(t, planned(t, m, (*Plan).Add, "", c).Apply())
		if !strings.Contains(readText(t, file), "cofre hook") {
			t.Errorf("%s has no guard", c.Name)
		}
		check(t, os.Remove(file))
		if changes := planned(t, m, (*Plan).Add, "", c).Changes(); len(changes) != 1 {
			t.Errorf("%s, without its guard: %v", c.Name, changes)
		}
	}
}

func TestTheUsersOwnHooksStay(t *testing.T) {
	own := map[string]string{
		"gemini": `{"hooks": {"BeforeAgent": [{"hooks": [{"type": "command", "command": "mine"}]}]}} // mine`,
		"cursor": `{"version": 1, "hooks": {"beforeSubmitPrompt": [{"command": "mine"}]}}`,
	}
	for _, c := range Clients() {
		if own[c.Name] == "" {
			continue
		}
		m := scratchMachine(t)
		file := filepath.Join(m.Home, hookFiles[c.Name])
		check(t, os.MkdirAll(filepath.Dir(file), 0o700))
		check(t, os.WriteFile(file, []byte(own[c.Name]), 0o600))
		check(t, planned(t, m, (*Plan).Add, "", c).Apply())
		check(t, planned(t, m, (*Plan).Remove, "", c).Apply())
		if got := readText(t, file); got != own[c.Name] {
			t.Errorf("%s: %s", c.Name, got)
		}
	}
}

func TestCursorKeepsItsVersionForAHookAddedLater(t *testing.T) {
	m, cursor := scratchMachine(t), Clients()[5]
	file := filepath.Join(m.Home, hookFiles["cursor"])
	check(t, planned(t, m, (*Plan).Add, "", cursor).Apply())
	edited := strings.Replace(readText(t, file), `"hooks": {`, `"hooks": {"stop": [{"command": "mine"}],`, 1)
	check(t, os.WriteFile(file, []byte(edited), 0o600))
	check(t, planned(t, m, (*Plan).Remove, "", cursor).Apply())
	if got := readText(t, file); !strings.Contains(got, `"version": 1`) || !strings.Contains(got, "mine") || strings.Contains(got, "cofre") {
		t.Error(got)
	}
}
