package setup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cofre/internal/paths"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchMachine(t *testing.T) Machine {
	return Machine{Home: t.TempDir(), State: t.TempDir(), Program: "/opt/cofre", Getenv: func(string) string { return "" }}
}

func planned(t *testing.T, m Machine, step func(*Plan, Install) error, project string, clients ...Client) *Plan {
	t.Helper()
	plan, err := NewPlan(m)
	check(t, err)
	for _, c := range clients {
		install := m.Install(c, project)
		install.MCP = true
		check(t, step(plan, install))
	}
	return plan
}

func TestEveryClientIsIdempotentAndLeavesNothing(t *testing.T) {
	for _, project := range []string{"", paths.Resolve(t.TempDir())} {
		m := scratchMachine(t)
		check(t, planned(t, m, (*Plan).Add, project, Clients()...).Apply())
		for i, c := range Clients() {
			if again := planned(t, m, (*Plan).Add, project, Clients()[i:]...); len(again.Changes())+len(again.Notes) > 0 {
				t.Errorf("before removing %s: %v, %v", c.Name, again.Changes(), again.Notes)
			}
			check(t, planned(t, m, (*Plan).Remove, project, c).Apply())
		}
		for _, folder := range []string{m.Home, m.State, project} {
			if left, _ := os.ReadDir(folder); len(left) > 0 {
				t.Errorf("left in %s: %v", folder, left)
			}
		}
	}
}

func TestLinkAndModeAreKept(t *testing.T) {
	m := scratchMachine(t)
	target, link := filepath.Join(m.Home, "dotfile"), filepath.Join(m.Home, ".claude.json")
	check(t, os.WriteFile(target, []byte("{}"), 0o600))
	check(t, os.Chmod(target, 0o664))
	check(t, os.Symlink("dotfile", link))
	check(t, planned(t, m, (*Plan).Add, "", Clients()[0]).Apply())
	_, err := os.Readlink(link)
	check(t, err)
	text, _ := os.ReadFile(target)
	if info, _ := os.Stat(target); info.Mode() != 0o664 || !strings.Contains(string(text), "/opt/cofre") {
		t.Errorf("mode %v, text %s", info.Mode(), text)
	}
}

func TestAFileSavedMeanwhileIsNotOverwritten(t *testing.T) {
	m := scratchMachine(t)
	plan := planned(t, m, (*Plan).Add, "", Clients()[0])
	check(t, os.WriteFile(filepath.Join(m.Home, ".claude.json"), []byte(`{"new": 1}`), 0o600))
	if err := plan.Apply(); err == nil || paths.Exists(filepath.Join(m.Home, ".claude")) {
		t.Errorf("Apply went ahead: %v", err)
	}
}

func TestAMovedProgramIsFollowed(t *testing.T) {
	m := scratchMachine(t)
	check(t, planned(t, m, (*Plan).Add, "", Clients()...).Apply())
	m.Program = "/usr/bin/cofre"
	if plan := planned(t, m, (*Plan).Add, "", Clients()...); len(plan.Changes()) != len(Clients()) {
		t.Errorf("%v, %v", plan.Changes(), plan.Notes)
	}
}

func TestALongChainOfLinksDoesNotLeaveTheProject(t *testing.T) {
	m, project, outside := scratchMachine(t), paths.Resolve(t.TempDir()), t.TempDir()
	target := outside
	for n := range 50 {
		link := filepath.Join(project, strconv.Itoa(n))
		check(t, os.Symlink(target, link))
		target = link
	}
	check(t, os.Symlink(target, filepath.Join(project, ".claude")))
	plan, err := NewPlan(m)
	check(t, err)
	if plan.Add(m.Install(Clients()[0], project)) == nil {
		t.Errorf("it would write %v", plan.Changes())
	}
}

func TestEveryClientHasARecipe(t *testing.T) {
	for _, c := range Clients() {
		if c.server == nil || c.user.skills == "" || c.project.skills == "" {
			t.Errorf("%s has none", c.Name)
		}
	}
}
