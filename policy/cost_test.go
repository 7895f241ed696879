// The race detector makes sync.Pool drop items, and so adds allocations of its own.
//go:build !race

package policy_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"cofre/internal/linelimit"
	"cofre/policy"
	"cofre/policy/policytest"
	"cofre/policy/program"
)

func TestCostGrowsLinearly(t *testing.T) {
	rules := profile(t, "guarded")
	// Bytes show a copy that grows, which the count of allocations would hide.
	cost := func(intent policy.RunShell) (count, bytes uint64) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		policy.TrafficOf(intent.Line)
		if d := rules.Judge(intent); d.Verdict == policy.Deny {
			t.Fatalf("%.40q: %s", intent.Line, d.Reason)
		}
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc
	}
	for _, c := range []struct{ start, unit, stdin string }{
		{"", "ls -l;", ""}, {"ls", " | grep a", ""}, {"cd a; rm -r", " tmp/a", ""}, {"tool", " cache:reset", ""}, {"tool", " --purge-cache", ""},
		{"find tmp", " -exec rm {} +", ""}, {"docker run", " a", ""}, {"", "cp a b > c;", ""},
		{"bash", "", "touch a\n"}, {"mysql", "", "update t set a = 1 where b = 2;\n"},
	} {
		of := func(n int) policy.RunShell {
			return policy.RunShell{Line: c.start + strings.Repeat(c.unit, n), Stdin: policy.Stdin{Text: strings.Repeat(c.stdin, n)}}
		}
		cost(of(200)) // fills the tables that are built on first use
		count, bytes := cost(of(200))
		// Slices grow in steps, so the bound is twice linear. Quadratic growth would be 64 times.
		if moreCount, moreBytes := cost(of(1600)); moreCount > 16*count || moreBytes > 16*bytes+1<<20 {
			t.Errorf("%+v, 8 times as long: from %d to %d allocations, from %d to %d bytes", c, count, moreCount, bytes, moreBytes)
		}
	}
}

func TestCostOfAPipelineDoesNotMultiply(t *testing.T) {
	allocated := func(stages int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		profile(t, "open").Decide("a=" + strings.Repeat("x", 256) + ";echo " + strings.Repeat("$a", 1000) + strings.Repeat("|cat<<<a", stages))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if one, many := allocated(1), allocated(800); many > 2*one {
		t.Errorf("one stage took %d bytes, and 800 took %d", one, many)
	}
}

// All three stop in the walk that they share, so none does much more than another.
func TestALineOverTheLimitIsOnlyExpanded(t *testing.T) {
	rules := profile(t, "open")
	for _, line := range policytest.OverLimit() {
		var traffic policy.Traffic
		counts := []float64{
			testing.AllocsPerRun(1, func() { traffic = policy.TrafficOf(line) }),
			testing.AllocsPerRun(1, func() { policy.ExposureOf(line[:min(len(line), linelimit.MaxBytes)]) }),
			testing.AllocsPerRun(1, func() { rules.Decide(line) }),
		}
		if slices.Max(counts) > slices.Min(counts)+200 {
			t.Errorf("%.24q: traffic, exposure and verdict took %v allocations", line, counts)
		}
		if exposure := policy.ExposureOf(line); traffic.Input != program.MayRead || exposure.Level != policy.ShowsSecret {
			t.Errorf("%.24q does not fail safe: %+v, level %d", line, traffic, exposure.Level)
		}
	}
}
