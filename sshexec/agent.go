package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// ErrNoAgent means that no ssh-agent could be reached.
var ErrNoAgent = errors.New("no ssh-agent was found")

// ErrNoKey means that ssh-agent has nothing to offer.
var ErrNoKey = errors.New("ssh-agent does not hold the key")

// FindsAgent reports whether a socket exists at any of AgentSockets.
func (d *Dialer) FindsAgent(ctx context.Context) bool {
	return slices.ContainsFunc(d.AgentSockets(ctx), func(socket string) bool {
		info, err := os.Stat(socket)
		return err == nil && info.Mode().Type() == os.ModeSocket
	})
}

// agentKeys returns the keys of the agent that holds the wanted key, or else of the first
// agent with any keys. They can sign until ctx ends.
func agentKeys(ctx context.Context, sockets []string, credential Credential) ([]ssh.Signer, error) {
	wanted, problem := cmp.Or(credential.AgentKey, credential.FirstKey), ErrNoAgent
	var others []ssh.Signer
	for _, socket := range sockets {
		keys, err := listAgent(ctx, socket)
		if err != nil {
			continue
		}
		problem = fmt.Errorf("%w (it is empty)", ErrNoKey)
		i := slices.IndexFunc(keys, func(key ssh.Signer) bool { return fingerprint(key.PublicKey()) == wanted })
		switch {
		case i >= 0 && credential.AgentKey != "":
			return keys[i : i+1], nil
		case i >= 0:
			keys[0], keys[i] = keys[i], keys[0]
			return keys, nil
		case credential.AgentKey != "":
			problem = fmt.Errorf("%w %s", ErrNoKey, wanted)
		case wanted == "" && len(keys) > 0:
			return keys, nil
		case len(others) == 0:
			others = keys
		}
	}
	if len(others) > 0 {
		return others, nil
	}
	return nil, problem
}

func listAgent(ctx context.Context, socket string) ([]ssh.Signer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// Only the listing has a timeout. Signing may wait for a touch or a confirmation.
	giveUp := time.AfterFunc(minReplyTimeout, func() { _ = conn.Close() })
	defer giveUp.Stop()
	return agent.NewClient(conn).Signers()
}
