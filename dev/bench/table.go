package main

import (
	"fmt"
	"strings"
	"time"
)

// row is one line of the results. Peer and target are optional.
type row struct {
	what, ours   string
	peer, theirs string
	speedup      float64
	target       string
	met          bool
}

// race compares cofre's time with a peer's, and shows both in unit.
func race(what, peer string, ours, theirs time.Duration, unit func(time.Duration) string) row {
	return row{what: what, ours: unit(ours), peer: peer, theirs: unit(theirs), speedup: theirs.Seconds() / ours.Seconds()}
}

// under holds cofre's time against a limit.
func under(what string, took, limit time.Duration) row {
	return row{what: what, ours: milliseconds(took), target: fmt.Sprintf("under %d ms", limit.Milliseconds()), met: took < limit}
}

// underMB holds a size in megabytes against a limit.
func underMB(what string, size, limit float64) row {
	return row{what: what, ours: fmt.Sprintf("%.1f MB", size), target: fmt.Sprintf("under %g MB", limit), met: size < limit}
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func (r row) atLeast(speedup float64) row {
	r.target, r.met = fmt.Sprintf("%gx", speedup), r.speedup >= speedup
	return r
}

func (r row) cells() []string {
	var speedup, verdict string
	if r.speedup != 0 {
		speedup = fmt.Sprintf("%.2fx", r.speedup)
	}
	if r.met {
		verdict = "met"
	} else if r.target != "" {
		verdict = "missed"
	}
	return []string{r.what, r.ours, r.peer, r.theirs, speedup, r.target, verdict}
}

// table is Markdown that also lines up in a terminal.
func table(rows []row) string {
	header := []string{"measurement", "cofre", "peer", "peer's", "speedup", "target", "verdict"}
	rule := make([]string, len(header))
	lines := [][]string{header, rule}
	for _, r := range rows {
		lines = append(lines, r.cells())
	}
	for _, line := range lines {
		for i, cell := range line {
			rule[i] = strings.Repeat("-", max(len(rule[i]), len(cell)))
		}
	}
	var out strings.Builder
	for _, line := range lines {
		for i, cell := range line {
			fmt.Fprintf(&out, "| %-*s ", len(rule[i]), cell)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
