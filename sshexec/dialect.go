package sshexec

import (
	"fmt"
	"regexp"
	"strings"

	"cofre/internal/cmdline"
	"cofre/internal/fault"
)

// A dialect is what a server can be relied on for.
type dialect struct {
	// maxCommand is in bytes. More may end the whole connection.
	maxCommand int
	// openAhead is set if the server does not mind an idle channel, and
	// openBeside if it also keeps one while a command runs. Dropbear closes
	// idle channels whenever a command exits.
	openAhead, openBeside bool
	// signals is set if a signal request, where it is honoured, ends more than the shell.
	signals bool
	sweep   sweepGuard
}

// dialectOf goes by the version line alone: running anything to find out
// more would start the forced command of an account that has one.
func dialectOf(version, user string) dialect {
	software := strings.TrimPrefix(strings.TrimPrefix(version, "SSH-2.0-"), "SSH-1.99-")
	var major, minor int
	if _, err := fmt.Sscanf(software, "OpenSSH_%d.%d", &major, &minor); err == nil {
		d := dialect{maxCommand: cmdline.MaxBytes, openAhead: true, openBeside: true, signals: true, sweep: sweepIfSignalled}
		// Signals came in 7.9, and reach root's commands since 9.8.
		if release := major*100 + minor; release < 709 || user == "root" && release < 908 {
			d.sweep = sweepPadded
		}
		if strings.Contains(software, "BSD") {
			d.sweep = sweepNever
		}
		return d
	}
	if strings.HasPrefix(software, "dropbear") {
		return dialect{maxCommand: 8000, openAhead: true, sweep: sweepIfTerminal}
	}
	// A router, Windows or the like: no more than RFC 4253 and RFC 4254 require.
	return dialect{maxCommand: 32000, signals: true, sweep: sweepNever}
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

func (d dialect) check(command Command) error {
	line := command.Line
	if command.Sudo != nil {
		d.maxCommand -= sudoOverhead
	}
	if strings.ContainsRune(line, 0) {
		return fault.Usage.New("the command holds a NUL byte")
	}
	return cmdline.CheckLength(line, d.maxCommand-len(command.Prelude))
}
