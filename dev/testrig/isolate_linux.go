package testrig

import (
	"os/exec"
	"syscall"
)

// isolated returns a shell that runs script as the first process of new mount
// and PID namespaces. All that it spawns dies with it, and it dies with us.
func isolated(t TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(find(t, "sh"), append([]string{"-ec", script, "init"}, args...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNS, // unlike a clone flag, also makes every mount private
		Pdeathsig:    syscall.SIGKILL,
		Setsid:       true,
	}
	return cmd
}
