package policy_test

import (
	"testing"

	"cofre/policy"
)

func TestAReadSendsNoDataOut(t *testing.T) {
	rules := profile(t, "read-only")
	for name, want := range map[string]policy.Verdict{"sends": policy.Deny, "sends-nothing": policy.Allow} {
		for _, command := range corpus(t, name) {
			if d := rules.Decide(command); d.Verdict != want {
				t.Errorf("%s: %q: %+v", name, command, d)
			}
		}
	}
}
