package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"cofre/dev/testrig"
	"cofre/internal/instance"
	"cofre/internal/paths"
)

const nobody = 65534

func runAs(uid uint32, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return cmd
}

func TestOneDaemonFoundFromAnyShell(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeVault()
	u.unlock()
	for path, want := range map[string]fs.FileMode{u.paths.Socket: 0o600, filepath.Dir(u.paths.Socket): 0o700, u.paths.Audit(): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	pid := u.daemonPID()
	u.env = append(u.env, "XDG_RUNTIME_DIR="+u.paths.Home)
	u.expect(0, u.command("cofre-lista"))
	wantText(t, u.expect(1, u.command("cofre", "daemon")), fmt.Sprint("already running, as process ", pid))
	if u.unlock(); u.daemonPID() != pid {
		t.Error("unlock started another daemon")
	}
}

func TestTheDaemonOutlivesAHangupUnderNohup(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeVault()
	daemon := u.command("/bin/sh", "-c", "exec nohup cofre daemon")
	must(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() }) // the test's context ends it
	testrig.Eventually(t, "it listens", func() bool { return paths.Exists(u.paths.Socket) })
	must(t, daemon.Process.Signal(syscall.SIGHUP))
	if u.unlock(); u.daemonPID() != daemon.Process.Pid {
		t.Error("the daemon ended, and unlock started another")
	}
}

func TestStaleSocket(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeVault()
	u.unlock()
	must(t, syscall.Kill(u.daemonPID(), syscall.SIGKILL))
	testrig.Eventually(t, "the daemon dies", func() bool { pid, _ := instance.Running(u.paths); return pid == 0 })
	wantText(t, u.expect(254, u.command("cofre-lista")), "no daemon")
	u.unlock()
	u.expect(0, u.command("cofre-lista"))

	// A logout takes the runtime folder from under a daemon, which must still lock.
	must(t, os.Remove(u.paths.Socket))
	u.expect(0, u.command("cofre", "lock"))
	if pid, err := instance.Running(u.paths); pid != 0 || err != nil {
		t.Errorf("the daemon lives on, unlocked: %d, %v", pid, err)
	}
}

func TestWhatIsAtTheSocketsPathIsLeftAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.MkdirAll(filepath.Dir(u.paths.Socket), 0o700))
	must(t, os.WriteFile(u.paths.Socket, nil, 0o600))
	wantText(t, u.expect(1, u.command("cofre", "daemon")), "not a socket")
	must(t, os.Remove(u.paths.Socket))

	listener, err := net.Listen("unix", u.paths.Socket)
	must(t, err)
	defer listener.Close()
	wantText(t, u.expect(1, u.command("cofre", "daemon")), "something else is listening")

	must(t, os.Chmod(filepath.Dir(u.paths.Socket), 0o777))
	wantText(t, u.expect(1, u.command("cofre", "daemon")), "other users can change")
}

func TestUnlockRestartsADaemonOfAnotherVersion(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeVault()
	old := filepath.Join(t.TempDir(), "cofre")
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-X cofre/internal/version.release=old", "-o", old, "cofre/cmd/cofre")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	u.expect(0, build)

	u.expect(0, u.command(old, "unlock", "--password-stdin"), master)
	message := u.expect(254, u.command("cofre-ssh", "web", "true"))
	wantText(t, message, "cofre/2 old")
	wantText(t, message, "`cofre unlock` in another terminal, which restarts the daemon")
	u.unlock()
	u.expect(0, u.command("cofre-lista"))

	u.expect(0, u.command(old, "lock"))
	u.expect(254, u.command("cofre-lista"))
}

// startAsNobody hands the home to an ordinary user, who unlocks the vault.
func (u *user) startAsNobody() {
	testrig.NeedRoot(u.t)
	u.writeVault()
	must(u.t, filepath.WalkDir(u.paths.Home, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))
	u.expect(0, runAs(nobody, u.command("cofre", "unlock", "--password-stdin")), master)
}

func TestPromise4OtherUsersAreRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startAsNobody()
	u.expect(0, runAs(nobody, u.command("cofre-lista")))
	wantText(t, u.expect(254, u.command("cofre", "unlock", "--password-stdin"), master), "another user's")

	// Root gets past the socket's mode, and this client has no scruples.
	conn, err := net.Dial("unix", u.paths.Socket)
	must(t, err)
	defer conn.Close()
	answer, _ := io.ReadAll(conn)
	wantText(t, string(answer), "serves only the user")
}

func TestPromise1MemoryIsClosedToTheSameUser(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startAsNobody()
	proc := fmt.Sprint("/proc/", u.daemonPID())
	for _, file := range []string{"/mem", "/environ"} {
		wantText(t, u.expect(1, runAs(nobody, u.command("/bin/cat", proc+file))), "Permission denied")
	}
	limits, err := os.ReadFile(proc + "/limits")
	if err != nil || !regexp.MustCompile(`core file size +0 +0`).Match(limits) {
		t.Errorf("%s%v", limits, err)
	}
}

func TestSlowReaderKeepsTheDaemonSmall(t *testing.T) {
	t.Parallel()
	const size, limitKB = 1 << 30, 50_000
	server, u := testrig.StartSSHD(t), newUser(t)
	u.writeVault(login("web", server, server.User))
	u.unlock()
	cmd := u.command("cofre-ssh", "web", fmt.Sprint("head -c ", size, " /dev/zero"))
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	for range 16 {
		time.Sleep(100 * time.Millisecond)
		_, err := io.CopyN(io.Discard, stdout, size/16)
		must(t, err)
	}
	must(t, cmd.Wait())

	status, err := os.ReadFile(fmt.Sprint("/proc/", u.daemonPID(), "/status"))
	must(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if kb, err := strconv.Atoi(strings.Fields(peak)[0]); err != nil || kb > limitKB {
		t.Errorf("the daemon grew to %d kB: %v", kb, err)
	}
}

func TestLockStopsADaemonThatHangs(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeVault()
	u.unlock()
	must(t, syscall.Kill(u.daemonPID(), syscall.SIGSTOP))
	var asking sync.WaitGroup
	for line, status := range map[string]int{
		"cofre status": 254, "cofre doctor": 1, "cofre unlock --password-stdin": 254, "cofre-lista": 254,
	} {
		words := strings.Fields(line)
		cmd := u.command(words[0], words[1:]...)
		cmd.Stdin = strings.NewReader(master + "\n")
		asking.Go(func() {
			if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(said), "`cofre lock`") {
				t.Errorf("%s: %v: %s", line, cmd.ProcessState, said)
			}
		})
	}
	asking.Wait()
	u.expect(0, u.command("cofre", "lock"))
	wantText(t, u.expect(254, u.command("cofre-lista")), "no daemon")
}

func TestLockUnderSudoDoesNotPassForALock(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t)
	u := newUser(t)
	u.env = append(u.env, "SUDO_USER=someone")
	wantText(t, u.expect(254, u.command("cofre", "lock")), "without sudo")
}
