package sshexec

import (
	"fmt"
	"regexp"
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/fault"
)

// serverFeatures describes what an SSH server supports.
type serverFeatures struct {
	// maxCommand is in bytes. A longer command may end the whole connection.
	maxCommand int
	// keepsIdleChannel is set if the server allows an idle channel, and keepsIdleChannelAtExit if
	// that channel survives another command's exit. On dropbear it does not.
	keepsIdleChannel, keepsIdleChannelAtExit bool
	// signals is set if an accepted signal request also reaches the shell's children.
	signals bool
	sweep   sweepGuard
}

// featuresOf uses only the version line. A probe command would start the account's forced command, if it has one.
func featuresOf(version, user string) serverFeatures {
	software := strings.TrimPrefix(strings.TrimPrefix(version, "SSH-2.0-"), "SSH-1.99-")
	var major, minor int
	if _, err := fmt.Sscanf(software, "OpenSSH_%d.%d", &major, &minor); err == nil {
		f := serverFeatures{maxCommand: cmdline.MaxBytes, keepsIdleChannel: true, keepsIdleChannelAtExit: true, signals: true, sweep: sweepIfSignalled}
		// Signals came in 7.9, and reach root's commands since 9.8.
		if release := major*100 + minor; release < 709 || user == "root" && release < 908 {
			f.sweep = sweepPadded
		}
		if strings.Contains(software, "BSD") {
			f.sweep = sweepNever
		}
		return f
	}
	if strings.HasPrefix(software, "dropbear") {
		return serverFeatures{maxCommand: 8000, keepsIdleChannel: true, sweep: sweepIfTerminal}
	}
	// A router, Windows or the like: no more than RFC 4253 and RFC 4254 require.
	return serverFeatures{maxCommand: 32000, signals: true, sweep: sweepNever}
}

var (
	unixServer = regexp.MustCompile(`^SSH-(2\.0|1\.99)-(OpenSSH_\d|dropbear|tinyssh|Tailscale)`)
	// Ports of those servers to Windows and to Cisco's devices say so in the version line.
	portedServer = regexp.MustCompile(`(?i)windows|win32|microsoft|cygwin|cisco|pkix`)
)

// isUnix reports whether a version line is that of a server known to run on Unix.
func isUnix(version string) bool {
	return unixServer.MatchString(version) && !portedServer.MatchString(version)
}

func (f serverFeatures) check(command Command) error {
	line := command.Line
	if command.Sudo != nil {
		f.maxCommand -= sudoOverhead
	}
	if strings.ContainsRune(line, 0) {
		return fault.Usage.New("the command holds a NUL byte")
	}
	return cmdline.CheckLength(line, f.maxCommand-len(command.Prelude))
}
