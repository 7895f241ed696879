package main

import (
	"os"
	"os/exec"
	"slices"
	"time"
)

// trial takes one measurement.
type trial func() time.Duration

// inTurn returns the median of each trial. They take turns, so that a busy
// moment on the machine costs all alike, and the first round only warms up.
func inTurn(rounds int, trials ...trial) []time.Duration {
	samples := make([][]time.Duration, len(trials))
	for range 1 + rounds {
		for i, try := range trials {
			samples[i] = append(samples[i], try())
		}
	}
	medians := make([]time.Duration, len(trials))
	for i, s := range samples {
		medians[i] = slices.Sorted(slices.Values(s[1:]))[rounds/2]
	}
	return medians
}

// time measures a whole process, from before its start to its exit.
func (b *bench) time(cmd *exec.Cmd) time.Duration {
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.t.Fatalf("%v: %v", cmd, err)
	}
	return time.Since(start)
}
