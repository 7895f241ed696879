package testrig

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const sudoersHead = `Defaults env_reset, secure_path="/usr/sbin:/usr/bin:/sbin:/bin"
Defaults !fqdn, !lecture, !syslog, !mailerpath
root ALL=(ALL:ALL) ALL
`

// Failures are noted here, since sudo logs none if it is killed at its next prompt.
const sudoPAMRules = `auth     [success=done auth_err=ignore default=die] pam_unix.so nodelay
auth     optional pam_exec.so seteuid quiet log=/etc/sudo-failures /bin/echo rejected
auth     required pam_deny.so
account  required pam_unix.so
session  required pam_permit.so
`

// Sudoers replaces the server's rules for sudo, such as "deploy ALL=(ALL) ALL",
// from the next sudo on. Root may always run it; without a rule, nobody else may.
func (s *Server) Sudoers(lines ...string) {
	s.t.Helper()
	Need(s.t, "sudo")
	check(s.t, os.WriteFile(s.path("sudoers"), []byte(sudoersHead+strings.Join(lines, "\n")+"\n"), 0o440))
	check(s.t, os.Rename(s.path("sudoers"), s.path("etc/sudoers")))
}

// RemoveSudo restarts the server as one where sudo is not installed.
func (s *Server) RemoveSudo() {
	s.t.Helper()
	check(s.t, os.Mkdir(s.path("uninstalled"), 0o755))
	check(s.t, os.Chmod(s.path("uninstalled"), 0o755))
	// In an overlay, device 0 hides the file of that name in the layer below.
	check(s.t, syscall.Mknod(filepath.Join(s.path("uninstalled"), "sudo"), syscall.S_IFCHR, 0))
	s.Restart()
}

// FailedSudoPasswords counts the passwords that sudo has rejected. A prompt that
// got no answer does not count.
func (s *Server) FailedSudoPasswords() int {
	s.t.Helper()
	log, err := os.ReadFile(s.path("etc/sudo-failures"))
	check(s.t, err)
	return bytes.Count(log, []byte("rejected\n"))
}
