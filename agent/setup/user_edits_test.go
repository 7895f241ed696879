package setup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/internal/paths"
)

// A desk is one client in a scratch home.
type desk struct {
	*testing.T
	m Machine
	i Install
}

func newDesk(t *testing.T, client int) *desk {
	m := scratchMachine(t)
	return &desk{t, m, m.Install(Clients()[client], "")}
}

func (d *desk) plan(step func(*Plan, Install) error) (*Plan, error) {
	plan, err := NewPlan(d.m)
	check(d.T, err)
	return plan, step(plan, d.i)
}

// do applies a step, and returns its notes.
func (d *desk) do(step func(*Plan, Install) error) string {
	d.Helper()
	plan, err := d.plan(step)
	check(d.T, err)
	check(d.T, plan.Apply())
	return strings.Join(plan.Notes, "\n")
}

func (d *desk) refuses(step func(*Plan, Install) error, why string) {
	d.Helper()
	if _, err := d.plan(step); err == nil || !strings.Contains(err.Error(), why) {
		d.Errorf("wanted a refusal with %q: %v", why, err)
	}
}

func (d *desk) path(name string) string { return filepath.Join(d.i.Folder, name) }

func (d *desk) read(name string) string {
	text, _ := os.ReadFile(d.path(name))
	return string(text)
}

func (d *desk) edit(name, old, with string) {
	d.Helper()
	check(d.T, os.MkdirAll(d.i.Folder, 0o700))
	check(d.T, os.WriteFile(d.path(name), []byte(strings.Replace(d.read(name), old, with, 1)), 0o600))
}

func (d *desk) has(text, part string, times int) {
	d.Helper()
	if strings.Count(text, part) != times {
		d.Errorf("wanted %q %d times in %s", part, times, text)
	}
}

func TestWhatMovedBehindALinkIsFollowed(t *testing.T) {
	for _, name := range []string{"", "settings.json"} {
		d := newDesk(t, 0)
		d.do((*Plan).Add)
		moved := filepath.Join(d.m.Home, "dotfiles")
		check(t, errors.Join(os.Rename(d.path(name), moved), os.Symlink(moved, d.path(name))))
		d.do((*Plan).Add)
		d.has(d.read("settings.json"), "cofre hook", 1)
		d.do((*Plan).Remove)
		d.has(d.read("settings.json"), "cofre", 0)
		if _, err := os.Readlink(d.path(name)); err != nil || !paths.Exists(moved) {
			t.Errorf("the link at %q is broken: %v", name, err)
		}
	}
}

func TestAProjectLinkedToTheHomeIsRefused(t *testing.T) {
	d := newDesk(t, 0)
	user, project := d.i, d.m.Install(Clients()[0], paths.Resolve(t.TempDir()))
	d.i = project
	d.do((*Plan).Add)
	check(t, errors.Join(os.RemoveAll(project.Folder), os.Symlink(user.Folder, project.Folder)))
	d.i = user
	d.do((*Plan).Add)
	d.i = project
	d.refuses((*Plan).Remove, "out of the project")
}

func TestAFailedRunCanBeFinished(t *testing.T) {
	for client, name := range []string{"settings.json", "config.toml"} {
		for _, step := range []func(*Plan, Install) error{(*Plan).Add, (*Plan).Remove} {
			d := newDesk(t, client)
			d.i.MCP, d.i.NoPrompt = true, true
			d.do((*Plan).Add)
			d.i.NoPrompt = false
			plan, err := d.plan(step)
			check(t, err)
			// Modes do not stop root, so the write fails on a name that is too long.
			long := &file{path: d.path(strings.Repeat("x", 250)), after: "x"}
			plan.files = append([]*file{long}, plan.files...)
			if plan.Apply() == nil {
				t.Fatal("the write went through")
			}
			if again, _ := NewPlan(d.m); len(again.Installs()) != 1 {
				t.Error("the install was forgotten")
			}
			d.has(d.do(step), " ", 0)
			d.has(d.read(name), "Bash(cofre-ssh", 0)
			d.has(d.read(name), approvalKey, 0)
		}
	}
}

func TestATunedServerIsKept(t *testing.T) {
	for _, c := range []struct {
		client          int
		name, old, with string
	}{
		{1, "config.toml", "args", "startup_timeout_sec = 20\nargs"},
		{1, "config.toml", "args", "# mine\nargs"},
		{1, "config.toml", "600.0\n", "600.0\n[mcp_servers.cofre.env]\nA = 'b'\n"},
		{4, "settings.json", `"args"`, `"env": {}, "args"`},
		{4, "settings.json", `"args"`, `/* mine */ "args"`},
	} {
		for _, step := range []func(*Plan, Install) error{(*Plan).Add, (*Plan).Remove} {
			d := newDesk(t, c.client)
			d.i.MCP = true
			d.do((*Plan).Add)
			d.edit(c.name, c.old, c.with)
			d.i.MCP = false
			d.has(d.do(step), "left as you have it", 1)
			d.has(d.read(c.name), c.with, 1)
		}
	}
}

func TestATunedServerMayNotApproveUnasked(t *testing.T) {
	d := newDesk(t, 1)
	d.i.MCP, d.i.NoPrompt = true, true
	d.do((*Plan).Add)
	d.edit("config.toml", "args", "startup_timeout_sec = 20\nargs")
	d.do((*Plan).Add)
	d.i.NoPrompt = false
	d.refuses((*Plan).Add, approvalKey)
	d.refuses((*Plan).Remove, approvalKey)
	check(t, os.Remove(filepath.Join(d.m.State, "agents.json")))
	d.has(d.do((*Plan).Add), "without asking", 2)
}

func TestTheHookGoesByItsCommand(t *testing.T) {
	for with, mine := range map[string]int{`, "timeout": 5`: 0, `}, {"command": "mine"`: 1} {
		d := newDesk(t, 0)
		d.do((*Plan).Add)
		d.edit("settings.json", hookCommand, hookCommand+with)
		d.do((*Plan).Add)
		d.has(d.read("settings.json"), hookCommand, 1)
		d.do((*Plan).Remove)
		d.has(d.read("settings.json"), hookCommand, 0)
		d.has(d.read("settings.json"), "mine", mine)
	}
}

func TestLosingEditsIsAnnounced(t *testing.T) {
	d := newDesk(t, 1)
	d.do((*Plan).Add)
	for _, step := range []func(*Plan, Install) error{(*Plan).Add, (*Plan).Remove} {
		d.edit("rules/cofre.rules", "", "# mine\n")
		d.edit("../.agents/skills/cofre/SKILL.md", "", "mine\n")
		d.has(d.do(step), "will be lost", 2)
	}
}

func TestTheKeyFileStaysDenied(t *testing.T) {
	d := newDesk(t, 0)
	d.m.Secrets = []string{`/a [b]/*?\.key`}
	d.do((*Plan).Add)
	d.has(d.read("settings.json"), quote(`Read(//a \[b\]/\*\?\\.key)`), 1)
	d.m.Secrets, d.m.configErr = nil, errors.New("broken")
	d.refuses((*Plan).Add, "broken")
	d.do((*Plan).Remove)
}

func TestCommandIsQuoted(t *testing.T) {
	if got := (Install{Client: "claude", Variable: "DIR=/my claude"}).Command(); got != "DIR='/my claude' cofre setup claude" {
		t.Error(got)
	}
}

func TestOddButValidFilesWork(t *testing.T) {
	const quoted = "```md\n" + blockStart + "\nmine\n" + blockEnd + "\n```\n"
	for _, c := range []struct {
		client           int
		name, text, kept string
	}{
		{0, "settings.json", "{}\n// end", "{}\n// end"},
		{0, "settings.json", "// only", "// only\n{}"},
		{0, "settings.json", "null", "{}"},
		{0, "settings.json", `{"permissions":null,"hooks":{"UserPromptSubmit":null}}`,
			`{"permissions":{},"hooks":{"UserPromptSubmit":[]}}`},
		{1, "config.toml", bom + "a = 1\n", bom + "a = 1\n"},
		{0, "CLAUDE.md", quoted, quoted},
		{0, "CLAUDE.md", "```\nopen", "```\nopen"},
	} {
		d := newDesk(t, c.client)
		d.i.MCP = true
		d.edit(c.name, "", c.text)
		d.do((*Plan).Add)
		first := d.read(c.name)
		d.do((*Plan).Add)
		if first == c.text || d.read(c.name) != first {
			t.Errorf("%q became %q, then %q", c.text, first, d.read(c.name))
		}
		d.do((*Plan).Remove)
		if d.read(c.name) != c.kept {
			t.Errorf("%q was left as %q", c.text, d.read(c.name))
		}
	}
}
