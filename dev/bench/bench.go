package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"cofre/dev/testrig"
)

// sshConfig keeps OpenSSH's client away from the user's files, and spares it
// all that would slow a password login down. Algorithms stay at its defaults.
const sshConfig = `UserKnownHostsFile %s
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
UpdateHostKeys no
IdentityAgent none
IdentitiesOnly yes
IdentityFile %s
PreferredAuthentications password
LogLevel ERROR
`

// bench is one server, and the clients that compete to reach it.
type bench struct {
	ctx       context.Context
	t         testrig.TB
	cofre     *testrig.Cofre
	daemon    int // pid
	server    *testrig.Server
	near, far route
	sshConfig string // path
	masters   int
}

// route is a way to the server. Its name is also the title of its entry.
type route struct {
	name, addr string
	roundTrip  time.Duration
}

// client returns the process that runs a command on the server.
type client func(command string) *exec.Cmd

func newBench(ctx context.Context, t testrig.TB) *bench {
	const roundTrip = 40 * time.Millisecond
	testrig.Need(t, "ssh", "sshpass")
	server := testrig.StartSSHD(t)
	b := &bench{
		ctx:    ctx,
		t:      t,
		cofre:  testrig.Install(ctx, t),
		server: server,
		near:   route{"loopback", server.Addr, 0},
		far:    route{roundTrip.String(), testrig.StartRelay(t, server.Addr, roundTrip).Addr, roundTrip},
	}
	for _, r := range []route{b.near, b.far} {
		b.cofre.Add(r.name, server.User, r.addr)
	}
	b.daemon = b.cofre.StartDaemon()
	b.cofre.Unlock()

	key := testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	hosts := knownhosts.Line([]string{b.near.addr, b.far.addr}, server.HostKeys[0])
	b.sshConfig = b.write("ssh_config", fmt.Sprintf(sshConfig, b.write("hosts", hosts+"\n"), b.write("key", string(key.File))))
	return b
}

func (b *bench) cofreSSH(r route) client { return cofreSSH(b.cofre, r) }

func cofreSSH(cofre *testrig.Cofre, r route) client {
	return func(command string) *exec.Cmd { return cofre.Command("cofre-ssh", r.name, command) }
}

// sshpass logs in anew for each command.
func (b *bench) sshpass(r route) client {
	return func(command string) *exec.Cmd {
		cmd := b.cofre.Command("sshpass", slices.Concat([]string{"-e", "ssh"}, b.sshArgs(r), []string{command})...)
		cmd.Env = append(cmd.Env, "SSHPASS="+b.server.User.Password)
		return cmd
	}
}

// controlMaster logs in once, with the given ssh flags, and shares the connection.
func (b *bench) controlMaster(r route, flags ...string) client {
	b.masters++
	socket := filepath.Join(b.cofre.Dir, fmt.Sprint("master", b.masters))
	b.cofre.Background("ssh", b.sshArgs(r, append(flags, "-MN", "-S", socket, "-oPreferredAuthentications=publickey")...)...)
	testrig.Eventually(b.t, "the ControlMaster listens", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	return func(command string) *exec.Cmd {
		// In batch mode a dead master is a failure, not a slow login.
		return b.cofre.Command("ssh", append(b.sshArgs(r, "-S", socket, "-oBatchMode=yes"), command)...)
	}
}

func (b *bench) sshArgs(r route, flags ...string) []string {
	return append(flags, "-F", b.sshConfig, "ssh://"+b.server.User.Name+"@"+r.addr)
}

func (b *bench) write(name, text string) (path string) {
	path = filepath.Join(b.cofre.Dir, name)
	b.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (b *bench) check(err error) {
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}
