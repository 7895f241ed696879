package sshexec

import "time"

const (
	// connectTimeout bounds one connection, from the DNS lookup to the end of the login.
	connectTimeout = 15 * time.Second
	// maxHandshakes limits concurrent handshakes with one server. sshd and dropbear reset the excess.
	maxHandshakes = 4
	// keysPerConnection stays under the default MaxAuthTries of 6, whose
	// disconnect is what fail2ban looks for.
	keysPerConnection = 5
	// maxPasswordFailures limits logins in which the server drops the connection after the
	// password. An explicit rejection is final the first time.
	maxPasswordFailures = 2
	// maxPromptRounds bounds a keyboard-interactive login.
	maxPromptRounds = 8

	// maxConnections limits each pool. Further commands wait.
	maxConnections = 64
	// dialBackoff is the pause after a failed dial, while other connections work.
	dialBackoff = 5 * time.Second
	// A refused channel is requested up to openTries times, openPause apart.
	openTries = 4
	openPause = 20 * time.Millisecond

	keepaliveInterval = 5 * time.Second
	// keepaliveTimeout is how long a connection may be silent before it is closed.
	keepaliveTimeout = 30 * time.Second
	idleTimeout      = 10 * time.Minute
	// A link whose round trip is under fastRoundTrip is pinged before each command, which is
	// cheap. Slower links are pinged only when a keepalive is overdue.
	fastRoundTrip = 2 * time.Millisecond
	// minReplyTimeout is the least time that a server gets to answer. After it, a command that has
	// not been sent moves to another connection.
	minReplyTimeout = 2 * time.Second

	// A cancelled command gets termGrace between TERM and KILL, and stopTimeout in all.
	termGrace   = 700 * time.Millisecond
	killGrace   = 200 * time.Millisecond
	stopTimeout = 2 * time.Second

	// startGrace is how long a server may take to set a command up.
	startGrace = 500 * time.Millisecond

	// Output is read in pieces that grow from minChunk to maxChunk as it keeps coming.
	minChunk = 4 << 10
	maxChunk = 256 << 10
)
