package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

// shells says how to start each one with completion and little else.
var shells = map[string]struct{ command, setup string }{
	"bash": {"bash --norc", `source <(cofre completion bash)`},
	"zsh":  {"zsh -f", `autoload compinit; compinit -u -D; source <(cofre completion zsh)`},
	"fish": {"fish --no-config", `set fish_autosuggestion_enabled 0; cofre completion fish | source`},
}

// A tabber types at a real shell.
type tabber struct {
	*terminal
	home  string
	lines int
}

func (u *user) startShell(t *testing.T, name string) *tabber {
	testrig.Need(t, name)
	words := strings.Fields(shells[name].command)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env, cmd.Dir = slices.Concat(u.env, []string{"TERM=dumb"}), u.paths.Home
	s := &tabber{terminal: atTerminal(t, cmd), home: t.TempDir()}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // reports the kill
	})
	_, err := s.keys.WriteString(shells[name].setup + "\n")
	must(t, err)
	s.enter("ready")
	return s
}

// enter types a line, and returns the words that a program would get from it.
func (s *tabber) enter(typed string) []string {
	s.t.Helper()
	s.lines++
	file := filepath.Join(s.home, fmt.Sprint(s.lines))
	testrig.Eventually(s.t, "the shell reads keys", func() bool { return !s.echoes() })
	// Ctrl-A goes to the start of the line.
	_, err := fmt.Fprintf(s.keys, "%s\x01printf >%s '%%s\\n' \n", typed+" END", file)
	must(s.t, err)
	var words []byte
	defer func() {
		if s.t.Failed() && words == nil {
			s.t.Logf("after %q:\n%s", typed, s.screen)
		}
	}()
	testrig.Eventually(s.t, "the line runs", func() bool {
		words, _ = os.ReadFile(file)
		return strings.HasSuffix(string(words), "END\n")
	})
	return strings.Split(strings.TrimSuffix(string(words), "\nEND\n"), "\n")
}

func (s *tabber) wantLast(typed string, want ...string) {
	s.t.Helper()
	if got := s.enter(typed); !slices.Equal(got[max(0, len(got)-len(want)):], want) {
		s.t.Errorf("%q gave %q, want it to end in %q", typed, got, want)
	}
}

func TestShellsComplete(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	odd := []string{
		"a b  c", `b'it's'`, `c"quoted"`, "d$(touch marker)", "e`touch marker`", "f*?[x]{1,2}", "g:22:x",
		`h\x\`, "i;touch marker&|<>#", "j(touch marker)", "k!!$HOME~%", "lá é", "m=@x",
	}
	u.writeVault(append(entriesTitled(append(odd, "web", "two one", "two other", "x:one", "x:two", "'y", "~z", "-option", "new\nline")...),
		kdbxtest.Entry{Title: "vapi", URL: "https://127.0.0.1:1", Attributes: map[string]string{"cofre.http": "bearer"}},
		kdbxtest.Entry{Title: "vsecret", Attributes: map[string]string{"cofre.servers": "web"}})...)
	u.unlock()
	for _, file := range []string{"local file", "fo-x1"} {
		must(t, os.WriteFile(filepath.Join(u.paths.Home, file), nil, 0o600))
	}

	for name := range shells {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := u.startShell(t, name)
			for _, title := range odd {
				for _, quote := range []string{"", "'", `"`} {
					s.wantLast("cofre-ssh "+quote+title[:1]+"\t", title)
					if name != "bash" || !strings.Contains(title, "`") { // bash calls no function after backquotes, even quoted ones
						s.wantLast("cofre set "+quote+title[:1]+"\tpol\t", title, "policy")
					}
				}
			}
			for typed, want := range map[string][]string{
				"cofre-ssh w\tup":                     {"web", "up"},
				"cofre-ssh --sud\t--timeout 3 -n w\t": {"--sudo", "--timeout", "3", "-n", "web"},
				"cofre-ssh -o loc\tw\t":               {"local file", "web"},
				"cofre-ssh --output=loc\t":            {"--output=local file"},
				"cofre-ssh web w\t --sud\t":           {"web", "w", "--sud"},
				"cofre-ssh --each x w\t":              {"w"},
				"cofre-ssh tw\tn\t":                   {"two one"},
				`cofre-ssh two\ ot` + "\t":            {"two other"},
				"cofre-ssh x:t\t":                     {"x:two"},
				`cofre-ssh \'` + "\t":                 {"'y"},
				`cofre-ssh \~` + "\t":                 {"~z"},
				"cofre-ssh new\t":                     {"new"},
				"cofre-lista --lo\t":                  {"--long"},
				"cofre chec\tw\t":                     {"check", "web"},
				"cofre job logs w\t":                  {"web"},
				"cofre log w\t":                       {"web"},
				"cofre remove w\tw\t":                 {"web", "w"},
				"cofre trust w\t":                     {"web"},
				"cofre rotate w\t":                    {"web"},
				"cofre shell w\t":                     {"web"},
				"cofre doctor w\t":                    {"web"},
				"cofre add w\t":                       {"w"},
				"cofre add --jump=w\t":                {"--jump=web"},
				"cofre add db --server w\t":           {"web"},
				"cofre add db --jump v\t":             {"v"},
				"cofre-ssh va\t":                      {"va"},
				"cofre shell va\t":                    {"va"},
				"cofre http v\t":                      {"vapi"},
				"cofre run v\tv\t":                    {"vapi", "vapi"},
				"cofre run vapi -- v\t":               {"--", "v"},
				"cofre-ssh --env PW=v\tw\t":           {"PW=vsecret", "web"},
				"cofre-ssh --env=PW=v\t":              {"--env=PW=vsecret"},
				"cofre http w\t":                      {"w"},
				"cofre trust v\t":                     {"vapi"},
				"cofre set vs\t":                      {"vsecret"},
				"cofre remove va\t":                   {"vapi"},
				"cofre ls w\tetc":                     {"web:etc"},
				"cofre ls g\t":                        {"g"},
				"cofre cp loc\ta\tetc":                {"local file", "a b  c:etc"},
				"cofre scan one loc\t":                {"local file"},
				"cofre setup cla\t":                   {"claude"},
				"cofre completion zs\t":               {"zsh"},
			} {
				s.wantLast(typed, want...)
			}
			s.wantLast("cofre set x$(touch marker) pol\t\x15cleared", "cleared")
			wantAbsent(t, filepath.Join(u.paths.Home, "marker"))
		})
	}
}

func TestCompletionIsSilentWithNoVault(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	notifications := testrig.StartBus(t, &testrig.Home{Dir: u.paths.Home}).Notifications()
	offersNothing := func(when string) {
		start := time.Now()
		if said := u.expect(0, u.command("cofre", "completion", "answer", "zsh", "cofre-ssh", "")); said != "\n" || time.Since(start) > 5*time.Second {
			t.Errorf("%s: %q after %v", when, said, time.Since(start))
		}
	}
	offersNothing("with no daemon")
	u.writeVault(entriesTitled("web")...)
	u.unlock()
	must(t, syscall.Kill(u.daemonPID(), syscall.SIGSTOP))
	offersNothing("with a daemon that hangs")
	must(t, syscall.Kill(u.daemonPID(), syscall.SIGCONT))
	u.expect(0, u.command("cofre", "lock"))
	offersNothing("locked")

	// A daemon sends its notifications before it ends, and the bus keeps their order.
	u.stopDaemon()
	if got := notifications(); len(got) > 0 {
		t.Errorf("notifications: %q", got)
	}
}
