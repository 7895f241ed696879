package testrig

import (
	"crypto"
	"net"
	"path/filepath"
	"syscall"

	"golang.org/x/crypto/ssh/agent"
)

// StartAgent starts an ssh-agent that holds keys in the order given.
func StartAgent(t TB, keys ...crypto.PrivateKey) (socket string) {
	t.Helper()
	return startAgent(t, NewHome(t), nil, keys)
}

func startAgent(t TB, home *Home, wrapper []string, keys []crypto.PrivateKey) (socket string) {
	t.Helper()
	socket = filepath.Join(home.Dir, "agent.sock")
	p := spawn(t, launch{argv: append(wrapper, find(t, "ssh-agent"), "-D", "-a", socket), env: home.Env(), endBy: syscall.SIGTERM})

	var conn net.Conn
	p.await("ssh-agent listens", func() bool {
		var err error
		conn, err = net.Dial("unix", socket)
		return err == nil
	})
	defer conn.Close()
	client := agent.NewClient(conn)
	for _, key := range keys {
		check(t, client.Add(agent.AddedKey{PrivateKey: key}))
	}
	return socket
}
