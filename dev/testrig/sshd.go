package testrig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// The test's lines come first, because the first value wins, and from a file of
// their own, because a Match block ends with its file.
const sshdConfig = `Include %s
ListenAddress %s
PidFile none
LogLevel VERBOSE
PermitRootLogin yes
KbdInteractiveAuthentication no
Subsystem sftp internal-sftp
`

// withVarEmpty gives upstream's sshd the folder that it confines itself to, inside the server's namespace.
const withVarEmpty = `mount -n -t tmpfs -o mode=755 tmpfs /var && mkdir -m 755 /var/empty /var/lib /var/log && exec "$@"`

var banned = regexp.MustCompile(`activating ipv[46] penalty|drop connection .* penalty`)

// StartSSHD starts OpenSSH with its usual limits, and with password and key
// logins for both accounts. The sshd_config lines in config take precedence.
// If COFRE_TEST_SSHD names another sshd, that one runs with its default
// penalties, and a ban fails the test.
func StartSSHD(t TB, config ...string) *Server {
	t.Helper()
	sshd := find(t, "sshd")
	s := newServer(t)
	// conda-forge's build has no PAM.
	newest := os.Getenv("COFRE_TEST_SSHD")
	penalties := newest != "" && !slices.Contains(config, "UsePAM yes")
	argv := []string{sshd}
	if penalties {
		argv = []string{"sh", "-c", withVarEmpty, "sh", newest}
		t.Cleanup(func() {
			if banned.MatchString(s.Log()) {
				t.Fatalf("the server banned the address:\n%s", s.Log())
			}
		})
	}
	defaults := fmt.Sprintf(sshdConfig, s.path("test_config"), s.Addr)
	// Debian's default. AcceptEnv lines add up, so a test's own line must replace it.
	if !strings.Contains(strings.Join(config, "\n"), "AcceptEnv") {
		defaults += "AcceptEnv LANG LC_*\n"
	}
	// Since 9.8 sshd bans an address that fails a few logins, as tests do on
	// purpose. Older ones refuse the setting, and may refuse -G as well.
	if known, _ := exec.Command(sshd, "-G", "-f", os.DevNull).Output(); !penalties && bytes.Contains(known, []byte("persourcepenalties")) {
		defaults += "PerSourcePenalties no\n"
	}
	check(t, os.WriteFile(s.path("sshd_config"), []byte(defaults), 0o600))
	check(t, os.WriteFile(s.path("test_config"), []byte(strings.Join(config, "\n")+"\n"), 0o600))
	s.run(program{
		argv:           append(argv, "-D", "-e", "-f", s.path("sshd_config")),
		hostKeyFlags:   func(file string) []string { return []string{"-h", file} },
		listening:      regexp.MustCompile(`(?m)^Server listening on `),
		login:          regexp.MustCompile(`(?m)^Accepted \S+ for `),
		failedPassword: regexp.MustCompile(`(?m)^Failed (password|keyboard-interactive/pam) for `),
	})
	return s
}
