package testrig

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"
)

// deployID lies in a range that Debian reserves, so no real user has it.
const deployID = 65123

const pamRules = `auth     required pam_unix.so nodelay
account  required pam_unix.so
password required pam_unix.so sha512
session  required pam_permit.so
`

// Account is a user that exists only for one Server. Its shell is bash, with no
// rc files.
type Account struct{ Name, Password, Home string }

// makeAccounts writes the whole of the server's /etc, so that no setting of the
// machine's can change a test.
func (s *Server) makeAccounts() {
	s.t.Helper()
	bash := find(s.t, "bash")
	passwd := "sshd:x:100:65534::/run/sshd:/bin/false\n"
	group := "tty:x:5:\nnogroup:x:65534:\n"
	shadow := ""
	add := func(name string, id int) Account {
		a := Account{Name: name, Home: filepath.Join(s.Dir, name)}
		passwd += fmt.Sprintf("%s:x:%d:%[2]d::%s:%s\n", name, id, a.Home, bash)
		group += fmt.Sprintf("%s:x:%d:\n", name, id)
		shadow += name + ":*:::::::\n"
		for _, dir := range []string{a.Home, filepath.Dir(a.AuthorizedKeys())} {
			check(s.t, os.Mkdir(dir, 0o700))
			check(s.t, os.Chown(dir, id, id))
		}
		check(s.t, os.WriteFile(a.AuthorizedKeys(), nil, 0o600))
		check(s.t, os.Chown(a.AuthorizedKeys(), id, id))
		return a
	}
	s.Root, s.User = add("root", 0), add("deploy", deployID)

	for _, dir := range []string{"etc", "etc/pam.d", "etc/alternatives"} {
		check(s.t, os.Mkdir(s.path(dir), 0o755))
		check(s.t, os.Chmod(s.path(dir), 0o755)) // whatever the umask
	}
	hostname, err := os.Hostname()
	check(s.t, err)
	for name, text := range map[string]string{
		"passwd":        passwd,
		"group":         group,
		"shells":        bash + "\n",
		"hosts":         "127.0.0.1 localhost " + hostname + "\n", // sudo looks the name up
		"nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
		"pam.d/other":   pamRules,
		"pam.d/sudo":    sudoPAMRules,
		"sudoers":       sudoersHead,
		"sudo-failures": "",
	} {
		check(s.t, os.WriteFile(s.path("etc/"+name), []byte(text), 0o644))
		check(s.t, os.Chmod(s.path("etc/"+name), 0o644))
	}
	check(s.t, os.WriteFile(s.path("etc/shadow"), []byte(shadow), 0o600))
	s.SetPassword(&s.Root, rand.Text())
	s.SetPassword(&s.User, rand.Text())
}

// SetPassword changes a's password, of at most 72 bytes, from the next login on.
func (s *Server) SetPassword(a *Account, password string) {
	s.t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(s.t, err)
	shadow, err := os.ReadFile(s.path("etc/shadow"))
	check(s.t, err)
	field := regexp.MustCompile(`(?m)^` + a.Name + `:[^:]*`)
	shadow = field.ReplaceAllLiteral(shadow, fmt.Appendf(nil, "%s:%s", a.Name, hash))
	// Renamed into place, for a login may be reading it.
	check(s.t, os.WriteFile(s.path("shadow"), shadow, 0o600))
	check(s.t, os.Rename(s.path("shadow"), s.path("etc/shadow")))
	a.Password = password
}

// AgePassword makes a's password one that must be changed at the next login.
func (s *Server) AgePassword(a Account) { s.setDates(a, "1:0:30:7:::") }

// ExpireAccount puts a past its last day.
func (s *Server) ExpireAccount(a Account) { s.setDates(a, ":::::1:") }

func (s *Server) setDates(a Account, dates string) {
	s.t.Helper()
	shadow, err := os.ReadFile(s.path("etc/shadow"))
	check(s.t, err)
	fields := regexp.MustCompile(`(?m)^(` + a.Name + `:[^:]*:).*$`)
	check(s.t, os.WriteFile(s.path("etc/shadow"), fields.ReplaceAll(shadow, []byte("${1}"+dates)), 0o600))
}

// RequireCode makes PAM ask for a one-time code of seed, after the password if withPassword is
// set. A code lasts period seconds, and works once. The options are pam_google_authenticator's.
func (s *Server) RequireCode(seed string, period int, withPassword bool, options ...string) {
	s.t.Helper()
	Need(s.t, "google-authenticator")
	state := filepath.Join(s.Dir, "google_authenticator")
	settings := fmt.Sprintf("%s\n\" TOTP_AUTH\n\" DISALLOW_REUSE\n\" STEP_SIZE %d\n\" WINDOW_SIZE 21\n", seed, period)
	check(s.t, os.WriteFile(state, []byte(settings), 0o400))
	password, rest, _ := strings.Cut(pamRules, "\n")
	if !withPassword {
		password = ""
	}
	rules := fmt.Sprintf("%s\nauth required pam_google_authenticator.so user=root secret=%s %s\n%s", password, state, strings.Join(options, " "), rest)
	check(s.t, os.WriteFile(s.path("etc/pam.d/sshd"), []byte(rules), 0o644))
}

// PasswordRules replaces what PAM does for passwd, as in "password required pam_deny.so".
func (s *Server) PasswordRules(lines ...string) {
	s.t.Helper()
	check(s.t, os.WriteFile(s.path("etc/pam.d/passwd"), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

// Authorize lets key log in as a, with options such as `command="date"`.
func (s *Server) Authorize(a Account, key ssh.PublicKey, options ...string) {
	s.t.Helper()
	file, err := os.OpenFile(a.AuthorizedKeys(), os.O_WRONLY|os.O_APPEND, 0)
	check(s.t, err)
	defer file.Close()
	line := strings.Join(options, ",") + " " + string(ssh.MarshalAuthorizedKey(key))
	_, err = file.WriteString(strings.TrimPrefix(line, " "))
	check(s.t, err)
}

// AuthorizedKeys returns the path of that file.
func (a Account) AuthorizedKeys() string {
	return filepath.Join(a.Home, ".ssh", "authorized_keys")
}

// SetShell makes a program, such as fish, a's login shell from the next login on.
func (s *Server) SetShell(a Account, shell string) {
	s.t.Helper()
	Need(s.t, shell)
	passwd, err := os.ReadFile(s.path("etc/passwd"))
	check(s.t, err)
	field := regexp.MustCompile(`(?m)^(` + a.Name + `:.*:).*$`)
	check(s.t, os.WriteFile(s.path("etc/passwd"), field.ReplaceAll(passwd, []byte("${1}"+find(s.t, shell))), 0o644))
	// Dropbear refuses an account whose shell is not listed.
	check(s.t, os.WriteFile(s.path("etc/shells"), []byte(find(s.t, "bash")+"\n"+find(s.t, shell)+"\n"), 0o644))
}

// AddHost makes a name stand for the loopback address, on the server alone.
func (s *Server) AddHost(name string) {
	s.t.Helper()
	hosts, err := os.ReadFile(s.path("etc/hosts"))
	check(s.t, err)
	check(s.t, os.WriteFile(s.path("etc/hosts"), append(hosts, "127.0.0.1 "+name+"\n"...), 0o644))
}
