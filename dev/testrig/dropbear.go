package testrig

import (
	"os/exec"
	"regexp"
)

// StartDropbear starts dropbear, with password and key logins for both accounts
// unless flags say otherwise.
func StartDropbear(t TB, flags ...string) *Server {
	t.Helper()
	dropbear, convert := find(t, "dropbear"), find(t, "dropbearconvert")
	s := newServer(t)
	s.run(program{
		argv: append([]string{dropbear, "-F", "-E", "-p", s.Addr}, flags...),
		hostKeyFlags: func(file string) []string {
			converted := file + ".dropbear"
			if out, err := exec.Command(convert, "openssh", "dropbear", file, converted).CombinedOutput(); err != nil {
				t.Fatalf("dropbearconvert: %v\n%s", err, out)
			}
			return []string{"-r", converted}
		},
		listening:      regexp.MustCompile(`Not backgrounding`),
		login:          regexp.MustCompile(`(Password|Pubkey) auth succeeded for `),
		failedPassword: regexp.MustCompile(`Bad password attempt for `),
	})
	return s
}
