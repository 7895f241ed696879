// Package sshconfig tells what OpenSSH makes of its config. It asks ssh itself,
// since no library reads that file as ssh does, and never connects.
package sshconfig

import (
	"context"
	"net"
	"os/exec"
	"slices"
	"strings"
	"time"

	"cofre/vault"
)

const resolveTimeout = 5 * time.Second

// Options are those that ssh would use for a host.
type Options struct {
	User, HostName, Port    string
	ProxyJump, ProxyCommand string
	// IdentityFiles are as written, with ~ and tokens; ssh's defaults if the config names none.
	IdentityFiles []string
}

// Resolve runs ssh -G, and with it the config's Match exec commands.
func Resolve(ctx context.Context, file, host string, flags ...string) (Options, error) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ssh := exec.CommandContext(ctx, "ssh", slices.Concat([]string{"-G", "-F", file}, flags, []string{"--", host})...)
	ssh.WaitDelay = time.Second // a Match exec command may outlive ssh
	output, err := ssh.Output()

	var o Options
	single := map[string]*string{
		"user": &o.User, "hostname": &o.HostName, "port": &o.Port, "proxyjump": &o.ProxyJump, "proxycommand": &o.ProxyCommand,
	}
	for line := range strings.Lines(string(output)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if option := single[name]; option != nil {
			*option = value
		} else if name == "identityfile" {
			o.IdentityFiles = append(o.IdentityFiles, value)
		}
	}
	return o, err
}

// Address returns the account that ssh would log in to.
func (o Options) Address() (vault.Address, error) {
	return vault.ParseAddress("ssh://"+net.JoinHostPort(o.HostName, o.Port), o.User)
}
