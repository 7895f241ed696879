package testrig

import (
	"context"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Listen calls serve for each connection to a new loopback port, and returns the port's address.
func Listen(t TB, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	Serve(t, listener, serve)
	return listener.Addr().String()
}

// Serve calls serve for each connection to a listener, and closes the connection when serve returns.
// At cleanup it closes the listener and the connections, and waits for serve.
func Serve(t TB, listener net.Listener, serve func(net.Conn)) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		cancel()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				serve(conn)
			})
		}
	})
}

// FakeSSH starts an SSH server with a behaviour that OpenSSH and dropbear cannot be given, and returns
// its address. It adds a host key to config. It calls session for each request on a channel, in order.
func FakeSSH(t TB, config *ssh.ServerConfig, session func(ssh.Channel, *ssh.Request)) string {
	t.Helper()
	config.AddHostKey(NewHostKey(t))
	return Listen(t, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for opening := range channels {
			if ch, requests, err := opening.Accept(); err == nil {
				go func() {
					for request := range requests {
						session(ch, request)
					}
				}()
			}
		}
	})
}

// NewHostKey returns a key for a server that a test runs itself.
func NewHostKey(t TB) ssh.Signer {
	t.Helper()
	key, err := ssh.NewSignerFromKey(NewKey(t, "").Private)
	check(t, err)
	return key
}
