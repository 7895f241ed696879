package e2e

import (
	"debug/buildinfo"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

// A checkout is a clone of a repository whose one commit is the working tree.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) *checkout {
	testrig.Need(t, "git", "make")
	origin, clone := t.TempDir(), t.TempDir()
	tree := &checkout{t, "../.."}
	tree.run("git", "init", "--bare", origin)
	tree.run("git", "--git-dir", origin, "--work-tree", ".", "add", "--all")
	tree.run("git", "--git-dir", origin, "--work-tree", ".", "commit", "--message", "The working tree")
	tree.run("git", "clone", "file://"+origin, clone)
	return &checkout{t, clone}
}

func (c *checkout) run(program string, args ...string) string {
	c.t.Helper()
	// The caller's caches are of use, but not what they told git or make.
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, "GIT_") && !slices.Contains([]string{"MAKEFLAGS", "VERSION", "COMMIT"}, name) {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@cofre.invalid")
	return strings.TrimSpace((&user{t: c.t}).expect(0, cmd))
}

func filesUnder(t *testing.T, dir string) (files []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestInstalledProgramsDoTheMainJob(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "dpkg-deb", "groff")
	server, c, root := testrig.StartSSHD(t), newCheckout(t), t.TempDir()
	c.run("git", "tag", "v0.1.0")
	build := "0.1.0 (commit " + c.run("git", "rev-parse", "--short=12", "HEAD") + ")\n"
	archive := "cofre_0.1.0_linux_" + runtime.GOARCH

	c.run("make", "install", "uninstall", "dist", "DESTDIR="+root, "PREFIX=/removed", "ARCHS="+runtime.GOARCH)
	if left := filesUnder(t, filepath.Join(root, "removed")); len(left) > 0 {
		t.Errorf("make uninstall left %q", left)
	}
	c.run("make", "install", "DESTDIR="+root, "PREFIX=/my local")
	c.dir = filepath.Join(c.dir, "dist")
	c.run("sha256sum", "--check", "SHA256SUMS")
	c.run("dpkg-deb", "--extract", "cofre_0.1.0_"+runtime.GOARCH+".deb", root)
	c.run("tar", "-xf", archive+".tar.gz", "-C", root)
	must(t, os.RemoveAll(filepath.Dir(c.dir)))

	common := []string{
		"share/man/man1/cofre.1*", "share/man/man1/cofre-job-logs.1*", "share/man/man1/cofre-lista.1*",
		"share/bash-completion/completions/cofre-ssh", "share/fish/vendor_completions.d/cofre-ssh.fish",
	}
	const units, docs, zsh = "lib/systemd/user/cofre.socket", "share/doc/cofre/docs/commands.md", "share/zsh/site-functions/_cofre"
	for folder, own := range map[string][]string{
		"my local": {zsh},
		archive:    {zsh, units, docs},
		"usr":      {"share/zsh/vendor-completions/_cofre", units, docs},
	} {
		t.Run(folder, func(t *testing.T) {
			prefix, u := filepath.Join(root, folder), newUser(t)
			for _, pattern := range append(own, common...) {
				if found, _ := filepath.Glob(filepath.Join(prefix, pattern)); len(found) != 1 {
					t.Errorf("%s fits %q", pattern, found)
				}
			}
			wantNotices(t, prefix)
			u.env = append(u.env, "PATH="+prefix+"/bin")
			run := func(program string, args ...string) *exec.Cmd {
				return u.command(filepath.Join(prefix, "bin", program), args...)
			}
			for _, program := range []string{"cofre", "cofre-ssh", "cofre-lista"} {
				wantText(t, u.expect(0, run(program, "--version")), program+" "+build)
			}
			u.expect(0, run("cofre", "add", "web", server.User.Name+"@"+server.Addr, "--password-stdin"), master, server.User.Password)
			u.expect(0, run("cofre", "unlock", "--password-stdin"), master)
			wantText(t, u.expect(0, run("cofre-lista")), "web\n")
			wantText(t, u.expect(0, run("cofre-ssh", "web", "id -un")), server.User.Name)
			u.expect(0, run("cofre", "lock"))
			u.expect(254, run("cofre-ssh", "web", "true"))
		})
	}

	c.dir = root
	for _, page := range filesUnder(t, filepath.Join(root, "my local/share/man")) {
		if warnings := c.run("groff", "-man", "-Tutf8", "-ww", "-z", page); warnings != "" {
			t.Error(warnings)
		}
		wantText(t, c.run("cat", page), ".SH EXIT STATUS\n")
	}
}

// wantNotices checks that each library in an installed cofre has its licence beside it.
func wantNotices(t *testing.T, prefix string) {
	notices, err := os.ReadFile(filepath.Join(prefix, "share/doc/cofre/copyright"))
	must(t, err)
	build, err := buildinfo.ReadFile(filepath.Join(prefix, "bin/cofre"))
	must(t, err)
	for _, library := range build.Deps {
		if !strings.Contains(string(notices), "= "+library.Path+" "+library.Version+": ") {
			t.Errorf("the notices lack %s", library.Path)
		}
	}
}

func TestVersionsSortAsDebianDoes(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "dpkg")
	c, last := newCheckout(t), "0"
	for _, step := range []struct{ change, want string }{
		{"true", "0.0.0+2"},
		{"git tag v0.1.0-rc-1", "0.1.0~rc.1"},
		{"git commit --allow-empty -m next && git tag v0.1.0", "0.1.0"},
		{"git commit --allow-empty -m next", "0.1.0+2"},
		{"echo >>README.md", "+dirty"},
	} {
		c.run("sh", "-c", step.change)
		version := c.run("dev/scripts/version")
		wantText(t, version, step.want)
		c.run("dpkg", "--validate-version", version)
		c.run("dpkg", "--compare-versions", last, "lt", version)
		last = version
	}
	must(t, os.RemoveAll(filepath.Join(c.dir, ".git")))
	wantText(t, c.run("dev/scripts/version"), "0.0.0+unknown")
}
