package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
)

// wpConfig has a password that no vault holds, and the account's own where no rule would look.
const wpConfig = `<?php
define( 'DB_USER', 'loja' );
define( 'DB_PASSWORD', '%s' );
// to deploy, log in with %s
`

// startServer serves SSH on loopback until cleanup, and returns the address.
// Commands run as the current user, in a scratch home.
func startServer(t testrig.TB, account testrig.Account) string {
	hostKey, err := ssh.NewSignerFromKey(testrig.NewKey(t, "").Private)
	if err != nil {
		t.Fatalf("host key: %v", err)
	}
	config := &ssh.ServerConfig{
		PasswordCallback: func(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			if conn.User() != account.Name || subtle.ConstantTimeCompare(password, []byte(account.Password)) != 1 {
				return nil, errors.New("wrong user or password")
			}
			return nil, nil
		},
	}
	config.AddHostKey(hostKey)
	s := &server{config: config, home: testrig.NewHome(t)}
	if err := os.WriteFile(filepath.Join(s.home.Dir, "wp-config.php"), fmt.Appendf(nil, wpConfig, rand.Text(), account.Password), 0o600); err != nil {
		t.Fatalf("%v", err)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("%v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		listener.Close()
		cancel()
		s.running.Wait()
	})
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			s.running.Go(func() { s.serve(conn) })
		}
	})
	return listener.Addr().String()
}

type server struct {
	config  *ssh.ServerConfig
	home    *testrig.Home
	running sync.WaitGroup
}

func (s *server) serve(conn net.Conn) {
	_, offers, requests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range offers {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "sessions only")
		} else if channel, requests, err := offer.Accept(); err == nil {
			s.running.Go(func() { (&session{channel: channel, home: s.home}).serve(requests) })
		}
	}
}
