package main

import "time"

// cold times the first command after an unlock, which has to log in.
func cold(b *bench) []row {
	var rows []row
	for _, r := range []route{b.near, b.far} {
		target := map[route]float64{b.near: 2.5, b.far: 1.2}[r]
		first := func() time.Duration {
			b.cofre.Reopen()
			return b.rested(r, b.cofreSSH(r))()
		}
		took := inTurn(7, first, b.rested(r, b.sshpass(r)))
		rows = append(rows, race("first `true` after unlock, "+r.name, "sshpass", took[0], took[1], milliseconds).atLeast(target))
	}
	return rows
}
