package sshexec

import (
	"errors"
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
)

func TestPromise6AStoredKnownHostsOpensWhole(t *testing.T) {
	const host = "127.0.0.1:38787"
	hosts := KnownHosts{Own: "../testdata/stored/0.1/known_hosts", ReadOnly: true}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGQnFp2iPv7AEMjzEeBHPK8ci6lIRu0NjBJ6i26XVp1p"))
	if err != nil {
		t.Fatal(err)
	}
	if isNew, err := hosts.check(host, key); isNew || err != nil {
		t.Errorf("its key is new: %v, %v", isNew, err)
	}
	_, err = hosts.check(host, testrig.NewKey(t, "").Public)
	if _, changed := errors.AsType[*HostKeyError](err); !changed {
		t.Errorf("another key got %v", err)
	}
}
