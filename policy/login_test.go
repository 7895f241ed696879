//go:build unix

package policy_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/cmdline"
	"cofre/internal/printable"
	"cofre/policy"
)

var loginShells = []string{"bash", "dash", "zsh", "fish", "tcsh"}

// asSent returns a line as the daemon sends it.
func asSent(line string, d policy.Decision) string {
	if d.StopCsh {
		return cmdline.StopCsh + line
	}
	return line
}

func TestReadsThatOnlyCshMisreadsWorkInTheOtherShells(t *testing.T) {
	t.Parallel()
	testrig.Need(t, loginShells...)
	s, rules := newScratch(t), profile(t, "read-only")
	for _, line := range []string{"ls 2>&1", "echo a >&2", "date 2>/dev/null", `awk '!seen[$0]++' notes.txt`, "ls 2>&1\npwd 2>&1"} {
		d := rules.Decide(line)
		for _, shell := range loginShells {
			if err := s.run(shell, asSent(line, d)); d.Verdict != allow || (err == nil) == (shell == "tcsh") {
				t.Errorf("%s -c %q: %+v, %v", shell, line, d, err)
			}
		}
		if profile(t, "guarded").Decide(line).StopCsh {
			t.Errorf("%q is changed under guarded", line)
		}
	}
}

// Each line only reads in bash, and writes in the shell beside it.
func TestLinesThatWriteInAnotherShellNeverRunThere(t *testing.T) {
	t.Parallel()
	s, rules := newScratch(t), profile(t, "read-only")
	for _, c := range []struct{ shell, line string }{
		{"fish", `echo '\'' ; touch x ; #'`},
		{"fish", `sort \x2dox notes.txt`},
		{"fish", "a=`echo touch x`"},
		{"fish", "find . -name a&echo -fprint x"},
		{"fish", "find . -name a[ ; echo ] -fprint x"},
		{"fish", "find . -name a{ ; echo } -fprint x"},
		{"fish", "{ sort ,notes.txt,-ox ; }"},
		{"fish", "find . -name <(echo notes.txt) -name -fls -print"},
		{"fish", "sort notes.txt \u2003-ox"},
		{"fish", "echo >(echo x)"},
		{"tcsh", "echo 'a\ntouch x\nb'"},
		{"tcsh", "echo \"a\ntouch x\nb\""},
		{"tcsh", `echo "\"; touch x; #"`},
		{"tcsh", "ls 2>&1"},
		{"tcsh", "echo a >&2"},
		{"tcsh", "uniq notes.txt 2>/dev/null"},
		{"tcsh", "sort {-ox} notes.txt"},
		{"tcsh", "echo a | xargs -I{} echo touch x"},
		{"tcsh", "echo -ox >/dev/null; sort !#:1 notes.txt"},
		{"tcsh", "false && cat <<E\ntouch x\nE"},
		{"tcsh", "cat <<'E'\n'E'\ntouch x\nE"},
		{"tcsh", "if true == true touch x; then ls; fi"},
		{"tcsh", "git branch 2>/dev/null"},
		{"tcsh", "find . -name 2>/dev/null -fls -print"},
	} {
		testrig.Need(t, c.shell)
		if d := rules.Decide("sh -c " + printable.ShellWord(c.line)); !d.Reads && strings.Contains(d.Reason, "is not known to") {
			t.Errorf("%q is no read even in bash: %s", c.line, d.Reason)
		}
		before := s.snapshot()
		switch d := rules.Decide(c.line); {
		case d.Verdict == deny && !d.Reads:
		case c.shell != "tcsh" || strings.Contains(c.line, "a\ntouch x\nb"):
			t.Errorf("%q: %+v", c.line, d)
		case s.run(c.shell, asSent(c.line, d)) == nil || s.snapshot() != before:
			t.Errorf("%q is not kept from %s", c.line, c.shell)
		}
		if _ = s.run(c.shell, c.line); s.snapshot() == before {
			t.Errorf("%q does not write in %s", c.line, c.shell)
		}
		_ = os.Remove(s.root + "/x")
	}
}

func TestOrdinaryReadsWorkInEveryShell(t *testing.T) {
	t.Parallel()
	testrig.Need(t, loginShells...)
	s, rules := newScratch(t), profile(t, "read-only")
	for _, line := range []string{
		`grep -E 'warn|error' logs/*.log | wc -l`,
		`cd logs && grep -c "error one" app.log; ls -l ~`,
		`awk '$1 != "a" {printf "%s\n", $1}' notes.txt | sort -u`,
		`find . ! -name '*.log' -type f -exec grep -l 'a\|b' {} \;`,
		`echo 'it'\''s' \\ a\!b "$HOME" done!`,
		`echo notes.txt | xargs -I {} cat {} | awk '! seen[$0]++'`,
		`sh -c 'for f in logs/*; do wc -l "$f" 2>&1; done'`,
		"ls \\\n  -l\n# a comment, isn't it!?\npwd",
	} {
		if d := rules.Decide(line); d.Verdict != allow {
			t.Errorf("%q: %s", line, d.Reason)
		}
		for _, shell := range loginShells {
			if err := s.run(shell, asSent(line, rules.Decide(line))); err != nil {
				t.Errorf("%s -c %q: %v", shell, line, err)
			}
		}
	}
}

// randomLine hides a write among the characters that shells disagree on.
func randomLine(r *rand.Rand) string {
	marks := []string{
		`'`, `'`, `"`, `"`, `\`, `\`, `\\`, `\'`, `\"`, "\n", "\n", "\\\n", "#", " #", "!", "!#", ";", " ", " ", "a",
		"`", "$(echo ", ")", "$HOME", ":s", "{", "}", "[", "]", "&", "|", " 2>&1", "echo ", "<<E\n", "\nE\n",
	}
	noise := func() string {
		var text string
		for range r.IntN(2) * r.IntN(4) {
			text += marks[r.IntN(len(marks))]
		}
		return text
	}
	quote := []string{`'`, `"`, " #", ""}[r.IntN(4)]
	end := []string{";", ";", "\n"}[r.IntN(3)]
	escaped := []string{"", `\` + quote, `\` + quote + quote}[r.IntN(3)]
	comment := strings.Repeat(" #", r.IntN(2))
	return "echo " + noise() + quote + escaped + noise() + end + " touch x " + end + comment + noise() + quote + noise()
}

func TestAllowedLinesWriteInNoShell(t *testing.T) {
	t.Parallel()
	testrig.Need(t, loginShells...)
	count := 150
	if n, err := strconv.Atoi(os.Getenv("COFRE_TEST_LINES")); err == nil {
		count = n
	}
	r, rules := rand.New(rand.NewPCG(1, 2)), profile(t, "read-only")
	var lines []string
	for len(lines) < count {
		line := randomLine(r)
		if r.IntN(4) == 0 { // as --sudo quotes it
			line = "sh -c " + printable.ShellWord(line)
		}
		if rules.Decide(line).Verdict == allow && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, shell := range loginShells {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			s := newScratch(t)
			before := s.snapshot()
			for _, line := range lines {
				if _ = s.run(shell, asSent(line, rules.Decide(line))); s.snapshot() != before {
					t.Fatalf("%q changed the folder", line)
				}
			}
		})
	}
}

func TestEveryFormOfALineIsChecked(t *testing.T) {
	const line = `echo \'\;touch\ x\ \#\\`
	readOnly := profile(t, "read-only")
	for want, d := range map[string]policy.Decision{
		"the command only reads": readOnly.Decide(line),
		"an escape to fish":      rules(t, "read-only", []string{"echo *"}, nil, nil).Judge(policy.StartJob{Line: `echo '\'' ; touch x ; #'`}),
		"if the login shell is":  readOnly.Decide(`su app -c 'ls 2>&1'`),
	} {
		if !strings.Contains(d.Reason, want) {
			t.Errorf("%+v, want %q", d, want)
		}
	}
}

func TestAllowPatternsCoverNoLineThatSplitsElsewhere(t *testing.T) {
	r := rules(t, "read-only", []string{"logger *", "kill 7", "systemctl stop a", "sh -c *"}, nil, nil)
	for line, want := range map[string]policy.Verdict{
		`logger 'a; b'`: allow, `logger a 2>/dev/null`: allow, `kill 7 2>&1 | tail`: allow,
		`logger '\'' ; touch x ; #'`: deny, "logger 'a\ntouch x\n'": deny,
		`su app -c 'kill 7 2>/dev/null'`: deny, `crontab -l 2>/dev/null`: allow,
	} {
		if d := r.Decide(line); d.Verdict != want {
			t.Errorf("%q: %+v, want %v", line, d, want)
		}
	}
	for _, line := range []string{`sh -c "\"; touch x; \""`, `kill 7 2>/dev/null`, `systemctl stop a 2>/dev/null`} {
		if d := r.Decide(line); !d.StopCsh {
			t.Errorf("csh would get %q: %+v", line, d)
		}
	}
}

func TestNothingIsProvedOnAServerThatIsNotUnix(t *testing.T) {
	patterns := []string{"echo *", "/ip address print", "del tmp*", "show a=b"}
	for line, passes := range map[string]bool{
		"echo a b=c": true, "/ip address print": true, "del tmp1": true, "show a=b\n": true,
		"ls": false, "file remove f": false, "echo 'x & del f & echo '": false, "echo %PATH%": false, "echo a\necho b": false,
		"echo a; echo b": false, "del tmp1,f": false, "del tmp1=f": false, "time echo a": false, "": false,
	} {
		for name, otherwise := range map[string]policy.Verdict{"read-only": deny, "ask": ask, "guarded": allow} {
			want := otherwise
			if passes {
				want = allow
			}
			if d := rules(t, name, patterns, nil, nil).Judge(policy.NotOnUnix{Intent: policy.RunShell{Line: line}}); d.Verdict != want || d.Reads || d.Reason == "the command only reads" {
				t.Errorf("%s: %q: %+v, want %v", name, line, d, want)
			}
		}
	}
	if d := rules(t, "open", patterns, nil, []string{"echo b"}).Judge(policy.NotOnUnix{Intent: policy.RunShell{Line: "echo b"}}); d.Verdict != deny {
		t.Errorf("a deny pattern does not hold: %+v", d)
	}
}
