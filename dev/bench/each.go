package main

import (
	"fmt"
	"os/exec"
	"strings"

	"cofre/dev/testrig"
)

// each times one command on many entries. They share one server and its cores,
// so the same on loopback stands for the servers' own time.
func each(b *bench) []row {
	const entries = 50
	cofre := testrig.Install(b.ctx, b.t)
	routes := []route{b.near, b.far}
	var names []string
	var table strings.Builder
	table.WriteString("name,host,user,password\n")
	for _, r := range routes {
		for i := range entries {
			names = append(names, fmt.Sprint(r.name, "-", i))
			fmt.Fprintf(&table, "%s,%s,%s,%s\n", names[len(names)-1], r.addr, b.server.User.Name, b.server.User.Password)
		}
	}
	cofre.Import(b.write("servers.csv", table.String()))
	cofre.StartDaemon()
	cofre.Unlock()
	for _, name := range names { // in series, since one sshd takes only so many logins at once
		first := cofre.Command("cofre-ssh", name, "true")
		b.check(first.Run())
	}
	on := func(r route) trial {
		return b.rested(b.far, func(command string) *exec.Cmd { return cofre.Command("cofre-ssh", "--each", r.name+"-*", command) })
	}
	took := inTurn(11, on(b.near), on(b.far))
	return []row{
		{what: fmt.Sprintf("`--each` on %d entries, loopback", entries), ours: milliseconds(took[0])},
		under(fmt.Sprintf("`--each` on %d entries, %s", entries, b.far.name), took[1], took[0]+3*b.far.roundTrip),
	}
}
