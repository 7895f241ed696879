package main

import (
	"fmt"
	"strings"
	"time"

	"cofre/policy"
	"cofre/policy/policytest"
)

// verdicts times the policy alone, in this process.
func verdicts(b *bench) []row {
	rules, err := policytest.NewRules("guarded", []string{"wp plugin *"}, []string{"git push"}, []string{"systemctl stop nginx"})
	if err != nil {
		b.t.Fatalf("%v", err)
	}
	decide := func(command string, times int) (policy.Decision, time.Duration) {
		var d policy.Decision
		took := inTurn(9, func() time.Duration {
			start := time.Now()
			for range times {
				policy.TrafficOf(command) // as the action does
				d = rules.Decide(command)
			}
			return time.Since(start) / time.Duration(times)
		})[0]
		return d, took
	}

	var rows []row
	for _, c := range []struct{ name, command string }{
		{"`df -h`", "df -h"},
		{"a restart through sudo", "sudo systemctl restart nginx"},
		{"a removal", "cd /var/www/shop && rm -rf node_modules"},
		{"a pipeline of five", "awk '{print $1}' /var/log/nginx/access.log 2>/dev/null | sort | uniq -c | sort -rn | head -n 20"},
		{"a loop", `for f in /etc/nginx/sites-enabled/*; do echo "== $f"; sed -n '/server_name/p' "$f"; done`},
	} {
		_, took := decide(c.command, 1000)
		rows = append(rows, row{
			what: "a verdict on " + c.name, ours: fmt.Sprintf("%.1f µs", took.Seconds()*1e6),
			target: "under 50 µs", met: took < 50*time.Microsecond,
		})
	}
	slowest := func(commands []string, want policy.Verdict) (worst time.Duration) {
		for _, command := range commands {
			d, took := decide(command, 1)
			if d.Verdict != want {
				b.t.Fatalf("%.24q: %s", command, d.Reason)
			}
			worst = max(worst, took)
		}
		return worst
	}
	overLimit := append(policytest.OverLimit(), strings.Repeat("x", 16*megabyte))
	return append(rows,
		under("the slowest refusal of an absurd command", slowest(overLimit, policy.Deny), 100*time.Millisecond),
		under("the slowest verdict on a command of 128 kB", slowest(policytest.Longest(), policy.Allow), time.Second))
}
