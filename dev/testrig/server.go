package testrig

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// boot hides the machine's accounts and logs, then runs the server. The shell
// stays on as the namespace's first process, to reap orphans.
const boot = `
etc=$1 uninstalled=$2; shift 2
mount -n -t proc proc /proc
mount -n -t tmpfs -o mode=755 tmpfs /run
mount -n -t tmpfs -o mode=755 tmpfs /var/log
mount -n -t tmpfs -o mode=755 tmpfs /var/lib
[ ! -d /etc/alternatives ] || mount -n -o bind,ro /etc/alternatives "$etc/alternatives"
[ ! -d "$uninstalled" ] || mount -n -t overlay -o "lowerdir=$uninstalled:/usr/bin" overlay /usr/bin
mount -n --rbind "$etc" /etc
mkdir -m 755 /run/sshd
"$@"
exit
`

// Server is a real SSH server with accounts and processes of its own. Files
// outside /etc, /run and /var/log are the machine's, so keep to Dir.
type Server struct {
	Addr       string // 127.0.0.1:Port
	Port       int
	Dir        string          // scratch, open to all accounts, with the same path inside and outside
	HostKeys   []ssh.PublicKey // ed25519, ecdsa, rsa
	User, Root Account

	t        TB
	private  string // holds etc, the host keys and the log
	program  program
	keyFlags []string
	init     *exec.Cmd
	kill     func()
}

// program is what differs from one kind of server to the next.
type program struct {
	argv []string
	// hostKeyFlags returns the flags that make it use a key in OpenSSH's format.
	hostKeyFlags func(file string) []string
	// These match one line of the log each.
	listening, login, failedPassword *regexp.Regexp
}

func newServer(t TB) *Server {
	t.Helper()
	NeedRoot(t)
	s := &Server{t: t, Dir: scratch(t), private: scratch(t), Port: reservePort(t)}
	s.Addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port))
	check(t, os.Chmod(s.Dir, os.ModeSticky|0o777))
	s.makeAccounts()
	return s
}

// reservePort keeps a free port out of everyone's hands until cleanup. The
// socket never listens, so a server that names the port can still bind it.
func reservePort(t TB) int {
	t.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	check(t, err)
	syscall.CloseOnExec(fd)
	t.Cleanup(func() { syscall.Close(fd) })
	check(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	check(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	addr, err := syscall.Getsockname(fd)
	check(t, err)
	return addr.(*syscall.SockaddrInet4).Port
}

func (s *Server) run(p program) {
	s.t.Helper()
	s.program = p
	s.t.Cleanup(s.stop)
	s.ChangeHostKeys()
}

// ChangeHostKeys restarts the server with new host keys.
func (s *Server) ChangeHostKeys() {
	s.t.Helper()
	s.HostKeys, s.keyFlags = nil, nil
	for _, key := range NewKeys(s.t) {
		file := s.path(key.Public.Type())
		check(s.t, os.WriteFile(file, key.File, 0o600))
		s.HostKeys = append(s.HostKeys, key.Public)
		s.keyFlags = append(s.keyFlags, s.program.hostKeyFlags(file)...)
	}
	s.Restart()
}

// Restart ends every connection and process, as a reboot would. The port, the
// keys, the accounts and the log stay.
func (s *Server) Restart() {
	s.t.Helper()
	s.stop()
	log, err := os.OpenFile(s.path("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(s.t, err)
	defer log.Close()
	starts := s.count(s.program.listening)

	cmd := isolated(s.t, boot, slices.Concat([]string{s.path("etc"), s.path("uninstalled")}, s.program.argv, s.keyFlags)...)
	cmd.Stdout, cmd.Stderr = log, log
	s.init, s.kill = cmd, startOnOwnThread(s.t, cmd)
	// The log is watched because a probing connection would show in it.
	Eventually(s.t, "the server listens", func() bool {
		if _, err := os.Stat(s.inside("/")); err != nil {
			s.t.Fatalf("%s did not start:\n%s", s.program.argv[0], s.Log())
		}
		return s.count(s.program.listening) > starts
	})
}

// stop returns once the kernel has emptied the namespace.
func (s *Server) stop() {
	if s.init != nil {
		s.kill()
		s.init = nil
	}
}

// Running reports whether a live process of this server's has text in its
// command line, as whole words: a number is often part of a port or a folder's name.
func (s *Server) Running(text string) bool {
	s.t.Helper()
	words := regexp.MustCompile(`\b` + regexp.QuoteMeta(text) + `\b`)
	files, err := filepath.Glob(s.inside("/proc/[0-9]*/cmdline"))
	check(s.t, err)
	return slices.ContainsFunc(files, func(file string) bool {
		argv, _ := os.ReadFile(file) // empty once the process has ended
		return file != s.inside("/proc/1/cmdline") &&
			words.MatchString(strings.ReplaceAll(string(argv), "\x00", " "))
	})
}

// Log returns all that the server has logged. A line may be written just after
// the client has had its answer.
func (s *Server) Log() string {
	s.t.Helper()
	log, err := os.ReadFile(s.path("log"))
	check(s.t, err)
	return string(log)
}

// Logins counts the successful logins in the log.
func (s *Server) Logins() int { return s.count(s.program.login) }

// FailedPasswords counts the rejected passwords in the log, keyboard-interactive
// ones included.
func (s *Server) FailedPasswords() int { return s.count(s.program.failedPassword) }

func (s *Server) count(line *regexp.Regexp) int {
	return len(line.FindAllStringIndex(s.Log(), -1))
}

func (s *Server) path(name string) string { return filepath.Join(s.private, name) }

// inside leads from here to a path as the server sees it.
func (s *Server) inside(path string) string {
	return filepath.Join("/proc", strconv.Itoa(s.init.Process.Pid), "root", path)
}
