package policy_test

import (
	"strings"
	"testing"

	"cofre/policy"
	"cofre/policy/policytest"
)

const (
	allow = policy.Allow
	ask   = policy.Ask
	deny  = policy.Deny
)

func TestProfiles(t *testing.T) {
	commands := []string{"grep reboot /var/log/syslog 2>/dev/null | tail -n 20", "sudo rm -fr /", "touch x", "ls 'x"}
	for name, want := range map[string][]policy.Verdict{
		"read-only": {allow, deny, deny, deny},
		"ask":       {allow, ask, ask, ask},
		"guarded":   {allow, ask, allow, allow},
		"open":      {allow, allow, allow, allow},
	} {
		for i, command := range commands {
			d := profile(t, name).Decide(command)
			if d.Verdict != want[i] || d.Reads != (i == 0) || d.Destructive != (i == 1) {
				t.Errorf("%q: %q: %+v, want %v", name, command, d, want[i])
			}
		}
	}
	if d := profile(t, "readonly").Decide("touch x"); d.Verdict != deny {
		t.Errorf("under an unknown profile: %+v", d)
	}
}

func TestZeroValuesDoNotAllow(t *testing.T) {
	if (policy.Decision{}).Verdict == allow || (policytest.Rules{}).Decide("ls").Verdict != deny {
		t.Error("a zero value allows")
	}
}

func TestReasons(t *testing.T) {
	for _, c := range []struct{ profile, command, want string }{
		{"read-only", "ls", `the command only reads`},
		{"read-only", "ls; sed -i s/a/b/ f", `"sed -i" edits files, and the policy is read-only`},
		{"read-only", "ls > x", `"> x" writes a file, and the policy is read-only`},
		{"ask", "sudo systemctl restart nginx", `"systemctl restart" is not known to only read, and the policy is ask`},
		{"ask", "sort *", `"sort *" could expand to a flag (quote it, and put ./ or -- before it), and the policy is ask`},
		{"ask", "touch x; reboot", `"reboot" stops or restarts the server, and the policy is ask`},
		{"guarded", "touch x", `"touch" is not known to only read, but the policy is guarded`},
	} {
		if got := profile(t, c.profile).Decide(c.command).Reason; got != c.want {
			t.Errorf("%q: %s, want %s", c.command, got, c.want)
		}
	}
}

func TestElevates(t *testing.T) {
	for command, want := range map[string]bool{
		"sudo ls": true, "ls | /usr/bin/sudo tee x": true, "echo $(doas id)": true, "su -c id": true, "env pkexec id": true,
		"sh -c 'sudo id'": true, "find . -exec sudo id ;": true, "./sudo id": true, "sudo id; )": true,
		"grep sudo /var/log/auth.log": false, "command -v sudo": false,
	} {
		if got := profile(t, "open").Decide(command).Elevates; got != want {
			t.Errorf("%q: %v", command, got)
		}
	}
}

func TestLimitsHoldInEveryProfile(t *testing.T) {
	for _, command := range policytest.OverLimit() {
		if d := profile(t, "open").Decide(command); d.Verdict != deny || !strings.Contains(d.Reason, "limit of") {
			t.Errorf("%.24q: %+v", command, d)
		}
	}
}

func TestLongCommandsAreJudged(t *testing.T) {
	rules, err := policytest.NewRules("guarded", nil, nil, []string{"git push --force", "cat /etc/sha*"})
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range policytest.Longest() {
		if d := rules.Decide(command); d.Verdict != allow {
			t.Errorf("%.24q: %+v", command, d)
		}
	}
}
