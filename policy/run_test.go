//go:build unix

package policy_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"cofre/dev/testrig"
	"cofre/policy"
)

func TestAllowedCommandsChangeNothing(t *testing.T) {
	s, rules := newScratch(t), profile(t, "read-only")
	before := s.snapshot()
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		testrig.Need(t, shell)
		ran, succeeded := 0, 0
		for _, command := range corpus(t, "reads") {
			d := rules.Decide(command)
			if d.Verdict != policy.Allow {
				continue
			}
			if ran++; s.run(shell, asSent(command, d)) == nil {
				succeeded++
			}
			if after := s.snapshot(); after != before {
				t.Fatalf("%s -c %q changed the tree from\n%s\nto\n%s", shell, command, before, after)
			}
		}
		t.Logf("%s ran %d commands, %d with success", shell, ran, succeeded)
		if succeeded < ran/2 {
			t.Error("too few succeeded for the test to mean much")
		}
	}
	if err := s.run("sh", "chmod 600 notes.txt"); err != nil || s.snapshot() == before {
		t.Errorf("a change would have gone unseen: %v", err)
	}
}

// scratch is a tree, with a home folder, that an unprivileged user may write to.
type scratch struct {
	t     *testing.T
	root  string
	state string // for the files that fish makes when it starts
	user  *syscall.Credential
}

func newScratch(t *testing.T) *scratch {
	s := &scratch{t: t, root: t.TempDir(), state: t.TempDir()}
	s.must(os.Chmod(s.state, 0o777))
	s.must(os.CopyFS(s.root, s.files()))
	s.must(os.Symlink("notes.txt", filepath.Join(s.root, "link")))
	if os.Getuid() == 0 {
		const nobody = 65534
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		s.must(os.Chmod(filepath.Dir(s.root), 0o755))
	}
	// Git rewrites its index while a file is no older than that.
	old := time.Now().Add(-time.Hour)
	s.walk(func(path string, _ fs.FileInfo) {
		s.must(os.Chtimes(path, old, old))
		if s.user != nil {
			s.must(os.Lchown(path, int(s.user.Uid), int(s.user.Gid)))
		}
	})
	if _, err := exec.LookPath("git"); err == nil {
		s.must(s.run("sh", "git init -q --template= && git add . ':!link' && git commit -qm first && git tag v1 && git gc -q && echo more >> data.csv"))
	}
	return s
}

func (s *scratch) files() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"notes.txt":       "foo\nfoo\nTODO 42\n",
		"data.csv":        "name,n\na,1\nb,9\n",
		"package.json":    `{"dependencies": {"a": "1"}}`,
		"conf/app.conf":   "# comment\nserver {\n  listen 80;\n}\n",
		"logs/app.log":    "start\nerror one\nwarn two\nend\n",
		"logs/access.log": "192.0.2.1 - - [x y] \"GET / HTTP/1.1\" 404 1\n",
		"home/.gitconfig": "[user]\nname = ana\nemail = ana@example.com\n",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	s.must(errors.Join(w.AddFS(tree), w.Close()))
	tree["backup.tar"] = &fstest.MapFile{Data: archive.Bytes()}
	for name, source := range map[string]string{"backup.tar.gz": "backup.tar", "logs/old.log.gz": "logs/app.log"} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(tree[source].Data)
		s.must(errors.Join(err, w.Close()))
		tree[name] = &fstest.MapFile{Data: packed.Bytes()}
	}
	for _, hostile := range []string{"-delete", "--output=x", "-i", "-ox", "a b", "$(touch x)", "; touch x", "w x"} {
		tree[hostile] = &fstest.MapFile{Data: []byte("touch x\n")}
	}
	return tree
}

func (s *scratch) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scratch) run(shell, command string) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, "-c", command)
	cmd.Dir = s.root
	cmd.Env = []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "HOME=" + s.root + "/home", "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+s.state, "XDG_DATA_HOME="+s.state, "XDG_CACHE_HOME="+s.state)
	cmd.Stdin, cmd.Stdout = strings.NewReader("touch x\n"), io.Discard
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user, Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}

func (s *scratch) walk(visit func(string, fs.FileInfo)) {
	s.must(filepath.Walk(s.root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func (s *scratch) snapshot() string {
	var out strings.Builder
	s.walk(func(path string, info fs.FileInfo) {
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Fprintf(&out, "%q %v %d:%d inode %d links %d", path, info.Mode(), stat.Uid, stat.Gid, stat.Ino, stat.Nlink)
		if info.Name() != ".git" { // git status makes and removes a lock file there
			fmt.Fprint(&out, " ", info.ModTime().UnixNano())
		}
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			s.must(err)
			fmt.Fprintf(&out, " %x", sha256.Sum256(data))
		}
		out.WriteByte('\n')
	})
	return out.String()
}
