package policy_test

import (
	"strings"
	"testing"

	"cofre/policy"
)

func TestTraffic(t *testing.T) {
	rules := profile(t, "guarded")
	for _, row := range corpus(t, "traffic") {
		want, line, _ := strings.Cut(row, " = ")
		traffic, d := policy.TrafficOf(line), rules.Decide(line)
		got := []string{"none", "may", "stores", "script"}[traffic.Input]
		switch {
		case d.Reads:
			got += " read"
		case d.Destructive:
			got += " destructive"
		default:
			got += " write"
		}
		if traffic.Data {
			got += " data"
		}
		got += []string{"", " receives", " sends", " both"}[traffic.Protocol]
		if traffic.Unsupported != "" {
			got += " unsupported"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q (%s)", line, got, want, d.Reason)
		}
	}
}

func TestMostEverydayReadsStartAtOnce(t *testing.T) {
	commands, atOnce := corpus(t, "reads", "reads-services"), 0
	for _, command := range commands {
		switch traffic := policy.TrafficOf(command); {
		case traffic.Input > policy.MayRead, traffic.Protocol != policy.NoProtocol, traffic.Unsupported != "":
			t.Errorf("%q: %+v", command, traffic)
		case traffic.Input == policy.NoInput:
			atOnce++
		default:
			t.Logf("%q may read", command)
		}
	}
	if atOnce*100 < len(commands)*85 {
		t.Errorf("%d of %d take no input, want 85%%", atOnce, len(commands))
	}
}

func TestAnSFTPSessionIsAWrite(t *testing.T) {
	for text, want := range map[string]policy.Verdict{"": policy.Deny, "sftp": policy.Allow} {
		rules := policy.Rules{Profile: policy.ReadOnly}
		if text != "" {
			patterns, err := policy.ParsePatterns(policy.Allow, []string{text})
			if err != nil {
				t.Fatal(err)
			}
			rules.Allow = patterns
		}
		if d := rules.Judge(policy.SFTPSession{}); d.Verdict != want || d.Reads {
			t.Errorf("allow %q: %+v", text, d)
		}
	}
}

func FuzzTrafficOf(f *testing.F) {
	for _, command := range corpus(f, "writes", "ordinary", "destructive") {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if traffic := policy.TrafficOf(line); traffic.Protocol != policy.NoProtocol && (traffic.Unsupported != "" || traffic.Input == policy.NoInput) {
			t.Errorf("inconsistent: %+v", traffic)
		}
	})
}

func BenchmarkTrafficOf(b *testing.B) {
	commands := corpus(b, "reads", "reads-services", "ordinary")
	for i := 0; b.Loop(); i++ {
		policy.TrafficOf(commands[i%len(commands)])
	}
}
