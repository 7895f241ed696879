package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"cofre/dev/testrig"
)

const siteSecret = "canary-site-7f3a91c2e5"

// twoServers has a site on the server a, whose 94th file holds a secret of the server's own.
type twoServers struct {
	*user
	a, b *testrig.Server
}

func newTwoServers(t *testing.T) twoServers {
	t.Parallel()
	s := twoServers{newUser(t), testrig.StartSSHD(t), testrig.StartSSHD(t)}
	s.writeVault(login("a", s.a, s.a.User), login("b", s.b, s.b.User))
	s.unlock()
	s.expect(0, s.command("cofre-ssh", "a", "sh -c 'umask 022; mkdir -p www/cache www/bin && cd www && for i in $(seq 100 192); do echo $i >$i.html; done; "+
		"echo DB_PASSWORD="+siteSecret+" >>app.env; echo true >bin/run; echo x >cache/x; ln -s 100.html index.html; "+
		"chmod 640 app.env; chmod 755 bin/run; chmod 2775 cache; find . ! -type l -exec touch -t 202001020304 {} +'"))
	return s
}

func (s twoServers) cp(status int, args ...string) string {
	s.t.Helper()
	return s.expect(status, s.command("cofre", append([]string{"cp"}, args...)...))
}

// approved runs a copy that must wait for the owner and leave destination absent, and then must need only that one approval.
func (s twoServers) approved(destination string, args ...string) {
	s.t.Helper()
	id := regexp.MustCompile(`cofre approve (\w+)`).FindStringSubmatch(s.cp(251, args...))[1]
	wantNoFile(s.t, destination)
	s.expect(0, s.command("cofre", "approve", "--password-stdin", id), master)
	s.cp(0, args...)
}

func (s twoServers) set(args ...string) {
	s.t.Helper()
	s.expect(0, s.command("cofre", append([]string{"set", "--password-stdin"}, args...)...), master)
}

func wantNoFile(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is there; error %v", path, err)
	}
}

// describeTree returns the mode, the time and the content of everything in a directory.
func describeTree(t testing.TB, dir string) map[string]string {
	tree := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		tree[path[len(dir):]] = fmt.Sprint(info.Mode(), " ", info.ModTime().Format(time.DateTime), " ", string(content))
		if target, err := os.Readlink(path); err == nil {
			tree[path[len(dir):]] = "-> " + target
		}
		return err
	}))
	return tree
}

func wantSameTree(t testing.TB, dir string, want map[string]string) {
	t.Helper()
	if got := describeTree(t, dir); !maps.Equal(got, want) {
		t.Errorf("%s:\ngot  %q\nwant %q", dir, got, want)
	}
}

func TestASiteMovesBetweenServers(t *testing.T) {
	s := newTwoServers(t)
	site := describeTree(t, s.a.User.Home+"/www")
	s.cp(0, "-r", "a:www", "b:www")
	wantSameTree(t, s.b.User.Home+"/www", site)
	for path, description := range describeTree(t, s.paths.Home) {
		if strings.Contains(description, siteSecret) {
			t.Errorf("the secret is on the local disk, in %s", path)
		}
	}

	s.cp(0, "a:www/app.env", "b:")
	s.cp(0, "-r", "--exclude", "cache", "--exclude", "*.html", "a:www", "b:part")
	if part := describeTree(t, s.b.User.Home+"/part"); len(part) != 4 {
		t.Errorf("got %q", part)
	}
	wantText(t, s.cp(1, "a:missing", "b:"), "on a, missing")
	wantText(t, s.cp(1, "-r", "a:www", "b:no/such"), "on b, no/such")

	must(t, os.WriteFile(s.a.User.Home+"/www/z.txt", []byte(s.a.User.Password), 0o644))
	wantText(t, s.cp(251, "-r", "a:www", "b:with-vault-value"), "--exclude")
	wantText(t, s.expect(0, s.command("cofre", "approve")), "The other server gets an exact copy")
	s.approved(s.b.User.Home+"/with-vault-value", "-r", "a:www", "b:with-vault-value")

	s.set("a", "ask", "cat *.html")
	s.set("b", "ask", "tee *.env")
	s.approved(s.b.User.Home+"/asked", "-r", "--exclude", "z.txt", "a:www", "b:asked")
}

func TestASiteMovesByWayOfThisMachine(t *testing.T) {
	s := newTwoServers(t)
	site, local := describeTree(t, s.a.User.Home+"/www"), s.paths.Home+"/site"
	s.approved(local, "-r", "a:www", "site")
	private := maps.Clone(site)
	private[""] = strings.Replace(site[""], "drwxr-xr-x", "drwx------", 1)
	wantSameTree(t, local, private)

	s.set("b", "ask", "tee *.html")
	s.approved(s.b.User.Home+"/www", "-r", "site/.", "b:www")
	wantSameTree(t, s.b.User.Home+"/www", site)

	s.cp(0, "-r", "--exclude", "*.env", "a:www", "public")
	wantNoFile(t, s.paths.Home+"/public/app.env")
	s.cp(0, "-r", "--exclude", "*.html", "site", "b:part")
	wantNoFile(t, s.b.User.Home+"/part/100.html")
}

func TestATreeWithAMaskIsRefusedWhole(t *testing.T) {
	s := newTwoServers(t)
	s.cp(0, "-r", "--masked", "a:www", "site")
	wantText(t, s.cp(252, "-r", "site", "b:www"), "nothing was copied")
	wantNoFile(t, s.b.User.Home+"/www")
	s.cp(0, "-r", "site/.", "a:www")
	wantText(t, describeTree(t, s.a.User.Home+"/www")["/app.env"], siteSecret)

	s.expect(0, s.command("/bin/sh", "-c", "mkdir packed && echo a >packed/a && tar czf packed/site.tgz site"))
	wantText(t, s.cp(252, "-r", "packed", "b:www"), "site.tgz")
	s.cp(252, "packed/site.tgz", "b:www")
	wantNoFile(t, s.b.User.Home+"/www")

	masked, err := os.ReadFile(s.paths.Home + "/site/app.env")
	must(t, errors.Join(err, os.WriteFile(s.a.User.Home+"/www/z.env", masked, 0o644)))
	wantText(t, s.cp(252, "-r", "a:www", "b:www"), "z.env holds a mask")
	wantNoFile(t, s.b.User.Home+"/www")
}
