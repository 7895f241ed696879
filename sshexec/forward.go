package sshexec

import (
	"context"
	"net"
)

// Dial connects to hostPort from the pool's server. Its error is a *JumpError.
func (p *Pool) Dial(ctx context.Context, hostPort string) (net.Conn, error) {
	conn, _, err := p.tunnel(ctx, hostPort)
	return conn, err
}
