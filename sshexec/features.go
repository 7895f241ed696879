package sshexec

import (
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"cofre/internal/fault"
	"cofre/internal/lazyregexp"
	"cofre/internal/linelimit"
)

var errNUL = fault.Usage.New("the command holds a NUL byte")

// serverFeatures describes what an SSH server supports.
type serverFeatures struct {
	// unix is set if the server is known to run on Unix.
	unix bool
	// mayBeLinux is set if it is not known to be a BSD either.
	mayBeLinux bool
	// maxCommand is in bytes. A longer command may end the whole connection.
	maxCommand int
	// openSSH is set if the server may take a marker, and can run several commands on one connection.
	// Dropbear cannot: it may close an idle channel when another command exits.
	openSSH bool
	// keepsIdleChannel is set if the server allows a channel that waits for its command.
	keepsIdleChannel bool
	// penalizes is set if the server bans an address whose handshakes end without a login.
	penalizes bool
	// signalProvesShell is set if the server signals any command but a forced one.
	signalProvesShell bool
	// sweeps is set if the server may run on Linux, and padsRequests if a padded request starts no forced command there.
	sweeps, padsRequests bool
	// hidesForcedCommand is set if nothing but a script's answer shows that an account has none.
	hidesForcedCommand bool
}

func featuresOfServer(server ssh.ConnMetadata) serverFeatures {
	return featuresOf(string(server.ServerVersion()), server.User())
}

// featuresOf uses only the version line. A probe command would start the account's forced command, if it has one.
func featuresOf(version, user string) serverFeatures {
	software := strings.TrimPrefix(strings.TrimPrefix(version, "SSH-2.0-"), "SSH-1.99-")
	// A router, Windows or the like gets no more than RFC 4253 and RFC 4254 require.
	f := serverFeatures{maxCommand: 32000, unix: unixServer().MatchString(version) && !portedServer().MatchString(version)}
	f.mayBeLinux = f.unix && !strings.Contains(software, "BSD")
	var major, minor int
	if _, err := fmt.Sscanf(software, "OpenSSH_%d.%d", &major, &minor); err == nil {
		release := major*100 + minor
		f.maxCommand, f.openSSH, f.keepsIdleChannel, f.penalizes = linelimit.MaxBytes, true, true, release >= 908
		f.sweeps, f.padsRequests = f.mayBeLinux, f.mayBeLinux
		// Signals came in 7.9, and reach root's commands since 9.8.
		f.signalProvesShell = release >= 908 || release >= 709 && user != "root"
	} else if strings.HasPrefix(software, "dropbear") {
		f.maxCommand, f.keepsIdleChannel, f.sweeps = 8000, true, true
	}
	f.hidesForcedCommand = f.unix && !f.openSSH
	return f
}

var (
	unixServer = lazyregexp.New(`^SSH-(2\.0|1\.99)-(OpenSSH_\d|dropbear|tinyssh|Tailscale)`)
	// Ports of those servers to Windows and to Cisco's devices say so in the version line.
	portedServer = lazyregexp.New(`(?i)windows|win32|microsoft|cygwin|cisco|pkix`)
)

func (f serverFeatures) check(command Command) error {
	if strings.ContainsRune(command.Line, 0) {
		return errNUL
	}
	return linelimit.Check(command.Line, f.maxCommand-len(command.Prelude))
}
