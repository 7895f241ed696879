package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

// runElsewhere has the starts of the lines that need a rig of their own, and the tests that have one.
var runElsewhere = map[string]func(*testing.T){
	"make ":               TestInstalledProgramsDoTheMainJob,
	"cofre setup systemd": TestSystemdFirstSetup,
	"systemctl --user":    TestSystemdService,
	"docker run":          TestBubblewrapAsAContainerNeedsOnlyTheSocket,
}

// typeIn runs a line at a terminal, as an owner who answers each prompt, and returns the screen.
func typeIn(t *testing.T, u *user, server *testrig.Server, line string) string {
	t.Helper()
	const done = "the status is "
	term, answered := atTerminal(t, u.command("/bin/sh", "-c", line+"\necho "+done+"$?.")), 0
	defer func() { _ = term.cmd.Wait() }() // the status is on the screen
	ended := regexp.MustCompile(done + `\d+\.`)
	for {
		var screen, answer string
		testrig.Eventually(t, line+" asks or ends", func() bool {
			screen = term.screen.String()
			for prompt, typed := range map[string]string{`(?i)(master password|PIN)(, again)?: $`: master, `on the server: $`: server.User.Password, `\[y/N\] $`: "y"} {
				if regexp.MustCompile(prompt).MatchString(screen[answered:]) && !term.echoes() {
					answer = typed
				}
			}
			return answer != "" || ended.MatchString(screen)
		})
		if answer == "" {
			return strings.ReplaceAll(screen, "\r", "")
		}
		answered = len(screen)
		_, err := term.keys.WriteString(answer + "\r")
		must(t, err)
	}
}

// The pages are followed in turn, by one newcomer. TestRecipes has recipes.md, and the demo's test the README's transcript.
func TestTheDocsCommands(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	transcript := filepath.Join(u.paths.Home, ".claude/projects/shop/4f1c.jsonl")
	must(t, os.MkdirAll(filepath.Dir(transcript), 0o700))
	must(t, os.WriteFile(transcript, []byte("{}\n"+`["`+server.User.Password+`", "`+server.User.Password+`"]`+"\n"), 0o600))
	// The machine's own coding clients stay out of reach.
	u.env = append(u.env, "PATH="+bin)
	run := func(line string) string {
		return typeIn(t, u, server, strings.Replace(line, "deploy@host", "deploy@"+server.Addr, 1))
	}

	for _, name := range append([]string{"README.md"}, slices.DeleteFunc(pages(t), func(name string) bool {
		return name == "README.md" || name == "docs/recipes.md"
	})...) {
		for _, block := range blocks(t, name, "sh") {
		lines:
			for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
				for start := range runElsewhere {
					if strings.HasPrefix(line, start) {
						continue lines
					}
				}
				line = strings.NewReplacer(" prod ", " servidor-x ", " staging ", " servidor-x ").Replace(line)
				wantText(t, run(line), "the status is 0.")
			}
		}
		if name == "README.md" {
			u.unlock()
			continue
		}
		for _, block := range blocks(t, name, "console") {
			line, shown, _ := strings.Cut(strings.TrimPrefix(block, "$ "), "\n")
			wantText(t, run(line), strings.ReplaceAll(shown, "~/", u.paths.Home+"/"))
		}
	}
}
