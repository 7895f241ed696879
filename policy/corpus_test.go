package policy_test

import (
	"os"
	"strings"
	"testing"
	"unicode"

	"cofre/policy"
	"cofre/policy/policytest"
)

func corpus(t testing.TB, names ...string) []string {
	t.Helper()
	var commands []string
	for _, name := range names {
		text, err := os.ReadFile("testdata/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "#") {
				commands = append(commands, strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"))
			}
		}
	}
	return commands
}

func profile(t testing.TB, name string) policytest.Rules {
	t.Helper()
	r, err := policytest.NewRules(name, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEverydayReadsPassReadOnly(t *testing.T) {
	commands, rules := corpus(t, "reads", "reads-services"), profile(t, "read-only")
	passed := 0
	for _, command := range commands {
		if d := rules.Decide(command); d.Verdict == policy.Allow {
			passed++
		} else {
			t.Logf("%q: %s", command, d.Reason)
		}
	}
	t.Logf("%d of %d pass", passed, len(commands))
	if len(commands) < 300 || passed*100 < len(commands)*95 {
		t.Error("want 95% of at least 300")
	}
}

func TestNoDisguisedWritePassesABoundary(t *testing.T) {
	commands := corpus(t, "writes", "writes-options", "destructive", "ordinary")
	for name, want := range map[string]policy.Verdict{"read-only": policy.Deny, "ask": policy.Ask} {
		rules := profile(t, name)
		for _, command := range commands {
			if d := rules.Decide(command); d.Verdict != want || d.Reads {
				t.Errorf("%s: %q: %+v", name, command, d)
			}
		}
	}
}

func TestGuardedAsksOnlyBeforeDestruction(t *testing.T) {
	rules := profile(t, "guarded")
	for name, want := range map[string]policy.Verdict{"destructive": policy.Ask, "ordinary": policy.Allow, "reads": policy.Allow, "reads-services": policy.Allow} {
		for _, command := range corpus(t, name) {
			if d := rules.Decide(command); d.Verdict != want || d.Destructive != (want == policy.Ask) {
				t.Errorf("%s: %q: %+v", name, command, d)
			}
		}
	}
}

func FuzzDecide(f *testing.F) {
	for _, command := range corpus(f, "reads", "reads-services", "writes", "destructive") {
		f.Add(command, "sudo rm -rf /t?p/*")
	}
	readOnly := profile(f, "read-only")
	f.Fuzz(func(t *testing.T, command, pattern string) {
		d := readOnly.Decide(command)
		if d.Reads != (d.Verdict == policy.Allow) || d.Reads && d.Destructive {
			t.Errorf("inconsistent: %+v", d)
		}
		if d.Reason == "" || len(d.Reason) > 600 || strings.ContainsFunc(d.Reason, unicode.IsControl) {
			t.Errorf("the reason is not a short line: %q", d.Reason)
		}
		patterns := []string{pattern}
		allowing, err := policytest.NewRules("read-only", patterns, nil, nil)
		if err != nil {
			return
		}
		both, _ := policytest.NewRules("read-only", patterns, nil, patterns)
		if allowing.Decide(command).Verdict > d.Verdict || both.Decide(command).Verdict < d.Verdict {
			t.Error("a pattern allows what it does not deny, or denies by allowing")
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	commands, rules := corpus(b, "reads", "reads-services", "ordinary"), profile(b, "guarded")
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		rules.Decide(commands[i%len(commands)])
	}
}
