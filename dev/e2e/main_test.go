package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/instance"
	"cofre/internal/paths"
	"cofre/vault/kdbx/kdbxtest"
)

const master = "master-canary-91d7"

// bin holds the programs, built once.
var bin string

func TestMain(m *testing.M) {
	os.Exit(func() int {
		var err error
		if bin, err = os.MkdirTemp("/tmp", "cofre-bin-"); err == nil {
			defer os.RemoveAll(bin)
			err = errors.Join(os.Chmod(bin, 0o755), testrig.Build(bin))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}())
}

// A user has a home of their own, whose daemon is stopped at cleanup.
type user struct {
	t     testing.TB
	paths paths.Paths
	env   []string
}

func newUser(t testing.TB) *user {
	home := testrig.NewHome(t)
	u := &user{t: t, env: append(home.Env(), "PATH="+bin+":"+os.Getenv("PATH")), paths: paths.Paths{
		Home:         home.Dir,
		Config:       filepath.Join(home.Dir, ".config/cofre/config.toml"),
		DefaultVault: filepath.Join(home.Dir, ".local/share/cofre/cofre.kdbx"),
		State:        filepath.Join(home.Dir, ".local/state/cofre"),
		Socket:       filepath.Join(home.Dir, "run/cofre/cofre.sock"),
	}}
	t.Cleanup(u.stopDaemon)
	return u
}

func (u *user) stopDaemon() {
	if _, err := instance.Stop(context.Background(), u.paths); err != nil {
		u.t.Error(err)
	}
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(bin, program)
	}
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Env, cmd.Dir = u.env, u.paths.Home
	return cmd
}

// expect runs a command, and returns all that it printed.
func (u *user) expect(status int, cmd *exec.Cmd, stdin ...string) string {
	u.t.Helper()
	if len(stdin) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(stdin, "\n") + "\n")
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		u.t.Fatalf("%v: %v, want status %d:\n%s", cmd.Args, err, status, &output)
	}
	return output.String()
}

func (u *user) writeVault(entries ...kdbxtest.Entry) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.paths.DefaultVault), 0o700))
	must(u.t, kdbxtest.Write(u.paths.DefaultVault, kdbxtest.Vault{Password: master, Entries: entries}))
}

func (u *user) unlock() string {
	u.t.Helper()
	return u.expect(0, u.command("cofre", "unlock", "--password-stdin"), master)
}

func (u *user) daemonPID() int {
	u.t.Helper()
	pid, err := instance.Running(u.paths)
	must(u.t, err)
	if pid == 0 {
		u.t.Fatal("no daemon runs")
	}
	return pid
}

func login(title string, server *testrig.Server, account testrig.Account) kdbxtest.Entry {
	return kdbxtest.Entry{Title: title, URL: server.Addr, UserName: account.Name, Password: account.Password}
}

func wantText(t testing.TB, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAbsent(t *testing.T, files ...string) {
	t.Helper()
	for _, file := range files {
		if _, err := os.Lstat(file); err == nil {
			t.Errorf("%s is there", file)
		}
	}
}

func entriesTitled(titles ...string) (entries []kdbxtest.Entry) {
	for _, title := range titles {
		entries = append(entries, kdbxtest.Entry{Title: title, URL: "deploy@127.0.0.1:1", Password: "canary-password"})
	}
	return entries
}
