//go:build !linux

package proxy

import "net"

// isOwnUser cannot tell on this system, so the run's token alone keeps other users out.
func isOwnUser(*net.TCPConn) bool { return true }
