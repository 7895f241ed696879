package testrig

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Cofre is the real programs, installed in a Home of their own.
type Cofre struct {
	*Home
	// Master is the password of its vault.
	Master string

	t   TB
	ctx context.Context
	bin string
}

// Install builds cofre into a new Home. Its commands end when ctx does.
func Install(ctx context.Context, t TB) *Cofre {
	t.Helper()
	c := newCofre(ctx, t)
	check(t, Build(c.bin))
	return c
}

// InstallRelease is Install for the programs of the Release.
func InstallRelease(ctx context.Context, t TB) *Cofre {
	t.Helper()
	c := newCofre(ctx, t)
	check(t, BuildRelease(c.Dir))
	return c
}

func newCofre(ctx context.Context, t TB) *Cofre {
	home := NewHome(t)
	return &Cofre{Home: home, t: t, ctx: ctx, bin: filepath.Join(home.Dir, "bin"), Master: rand.Text()}
}

// Command returns a command that runs in the Home, with cofre first on its PATH.
func (c *Cofre) Command(name string, args ...string) *exec.Cmd {
	if path, err := exec.LookPath(filepath.Join(c.bin, name)); err == nil {
		name = path
	}
	cmd := exec.CommandContext(c.ctx, name, args...)
	cmd.Dir = c.Dir
	cmd.Env = append(c.Env(), "PATH="+c.bin+":"+os.Getenv("PATH"))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	return cmd
}

// Background starts a command that runs until cleanup, and returns its pid.
func (c *Cofre) Background(name string, args ...string) int {
	c.t.Helper()
	var output bytes.Buffer
	cmd := c.Command(name, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	check(c.t, cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Cancel() // fails only if it has ended already
		if err := cmd.Wait(); err != nil && c.ctx.Err() == nil && output.Len() > 0 {
			c.t.Logf("%s: %v\n%s", name, err, &output)
		}
	})
	return cmd.Process.Pid
}

// Add saves a password login to addr under title, in the default vault.
func (c *Cofre) Add(title string, a Account, addr string) {
	c.t.Helper()
	c.run(c.Master+"\n"+a.Password+"\n", "add", title, a.Name+"@"+addr, "--password-stdin")
}

// AddAPI saves a bearer token for url under title, and pins the certificate that the server shows.
func (c *Cofre) AddAPI(title, url, token string) {
	c.t.Helper()
	c.run(c.Master+"\n"+token+"\n", "add", title, url, "--yes", "--password-stdin")
}

// Import adds the servers in a file, and makes the vault if there is none.
func (c *Cofre) Import(path string) {
	c.t.Helper()
	c.run(c.Master+"\n", "import", path, "--password-stdin")
}

// Owner returns an owner's command, with the master password on its stdin.
func (c *Cofre) Owner(args ...string) *exec.Cmd {
	cmd := c.Command("cofre", append(args, "--password-stdin")...)
	cmd.Stdin = strings.NewReader(c.Master + "\n")
	return cmd
}

// StartDaemon runs the daemon until cleanup, and returns its pid.
func (c *Cofre) StartDaemon() int {
	c.t.Helper()
	pid := c.Background("cofre", "daemon")
	Eventually(c.t, "the daemon answers", func() bool {
		check(c.t, c.ctx.Err())
		status, _ := c.Command("cofre", "status").Output() // being locked may count as a failure
		return bytes.HasPrefix(bytes.TrimPrefix(status, []byte("un")), []byte("locked"))
	})
	return pid
}

// Unlock unlocks the vault.
func (c *Cofre) Unlock() {
	c.t.Helper()
	c.run(c.Master+"\n", "unlock", "--password-stdin")
}

// Lock locks the vault.
func (c *Cofre) Lock() {
	c.t.Helper()
	c.run("", "lock")
}

// Reopen locks the vault and unlocks it again, which drops every connection.
func (c *Cofre) Reopen() {
	c.t.Helper()
	c.Lock()
	c.Unlock() //nolint:staticcheck // a vault, not a mutex
}

func (c *Cofre) run(stdin string, args ...string) {
	c.t.Helper()
	cmd := c.Command("cofre", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("cofre %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}
