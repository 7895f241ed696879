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
	// After maxFailedLogins in a row, logins pause: for passwordPause if they sent a password or
	// a code, and else for keyPause. By default, fail2ban bans after 5 failures in 10 minutes.
	maxFailedLogins = 3
	passwordPause   = 10 * time.Minute
	keyPause        = time.Minute
	// failurePenalty is what OpenSSH 9.8 adds for a failed login. It bans an address that owes more than three.
	failurePenalty = 5 * time.Second
	// maxWaitingHandshakes limits those of one login. sshd starts to drop connections at 10 in all.
	maxWaitingHandshakes = 5
	// maxPromptRounds bounds a keyboard-interactive login.
	maxPromptRounds = 8

	// After a pool's first login, a further one is made only while the server has seen fewer
	// than maxRecentLogins connections within loginWindow.
	maxRecentLogins = 4
	loginWindow     = 30 * time.Second
	// maxSharedCommands leaves one of OpenSSH's default 10 sessions for a sweep.
	maxSharedCommands = 9
	// parkingPause is how long a connection keeps no idle session, after one had to give way to a command.
	parkingPause = time.Minute
	// waitNoticeDelay is how long a command waits for a connection before its caller is told.
	waitNoticeDelay = time.Second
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

	// A cancelled command gets termGrace between TERM and KILL. stopTimeout bounds the whole
	// attempt, and leaves time for a sweep whose shell starts slowly.
	termGrace   = 700 * time.Millisecond
	killGrace   = 200 * time.Millisecond
	stopTimeout = 10 * time.Second
	// A refused signal is sent up to signalTries times, openPause apart.
	signalTries = 10

	// Output is read in pieces that grow from minChunk to maxChunk as it keeps coming.
	minChunk = 4 << 10
	maxChunk = 256 << 10
)
