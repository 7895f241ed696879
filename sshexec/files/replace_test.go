package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/archive"
	"cofre/sshexec"
)

// wwwData is a user and a group that the account is not.
const wwwData = 33

func (r *rig) asRoot(line string) {
	r.Helper()
	exit, err := r.login(r.server.Root).Run(r.Context(), sshexec.Command{Line: line, Stdout: os.Stderr, Stderr: os.Stderr})
	if err != nil || exit.Status != 0 {
		r.Fatalf("%s: status %d, error %v", line, exit.Status, err)
	}
}

func TestAnUploadKeepsWhatARenameWouldLose(t *testing.T) {
	everyServer(t, func(r *rig) {
		const old = "the old and longer content"
		r.write("shut", "", fs.ModeDir|0o555)
		owners := map[string]owner{
			"group": {r.user.user, wwwData}, "theirs": {wwwData, r.user.group}, "linked": r.user, "shut/f": r.user, "mounted": r.user, "plain": r.user,
		}
		for name, o := range owners {
			r.write(name, old, 0o664)
			r.check(os.Chown(r.path(name), o.user, o.group))
		}
		r.write("volume", old, 0o664)
		r.check(os.Link(r.path("linked"), r.path("twin")))
		r.asRoot("mount -n --bind " + r.path("volume") + " " + r.path("mounted"))
		reader, err := os.Open(r.path("plain"))
		r.check(err)
		defer reader.Close()

		for name, want := range owners {
			r.check(r.put(name, "new"))
			if got := r.ownerOf(name); got != want {
				r.Errorf("%s is now of %v", name, got)
			}
		}
		const written = "-rw-rw-r-- new"
		r.wantTree(r.home, tree{
			"group": written, "theirs": written, "linked": written, "twin": written, "shut": "dr-xr-xr-x", "shut/f": written,
			"volume": written, "plain": written, "mounted": "-rw-rw-r-- " + old, // the test sees what the mount hides
		})
		if content, _ := io.ReadAll(reader); string(content) != old {
			r.Error("a file was written in place, where a rename would do")
		}
	})
}

func TestALargeFileIsWrittenInPlaceOnlyOnceItIsWhole(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("shut", "", fs.ModeDir|0o555)
		r.write("shut/f", "old", 0o644)
		content := noise(MaxEditable + 1)
		r.wantError(r.Upload(r.Context(), Upload{Path: "shut"}, io.LimitReader(r.single("f", content), 1<<20)), archive.ErrTruncated)
		r.wantTree(r.home, tree{"shut": "dr-xr-xr-x", "shut/f": "-rw-r--r-- old"})
		var kept []byte
		r.check(r.Upload(r.Context(), Upload{Path: "shut", Notify: func(text string) {
			_, backup, _ := strings.Cut(text, "old content is in ")
			kept, _ = os.ReadFile(backup)
		}}, r.single("f", content)))
		if string(kept) != "old" {
			r.Errorf("the notice named a file that holds %q", kept)
		}
		r.wantTree(r.home, tree{"shut": "dr-xr-xr-x", "shut/f": "-rw-r--r-- " + content})
	})
}

func TestAServerThatRefusesAStep(t *testing.T) {
	servers := map[string]func(*testing.T) *rig{}
	for _, refused := range []string{"fsetstat", "fsetstat,setstat", "posix-rename", "posix-rename,rename,fsync"} {
		servers[refused] = func(t *testing.T) *rig {
			return newRig(t, testrig.StartSSHD(t, "ForceCommand internal-sftp -u 022 -P "+refused), 0)
		}
	}
	onServers(t, servers, func(r *rig) {
		r.write("f", "the old content", 0o664)
		r.check(errors.Join(r.put("f", "new"), r.put("fresh", "made")))
		var stream bytes.Buffer
		w := archive.NewWriter(&stream, "www")
		r.check(errors.Join(w.Add(archive.Entry{Path: archive.Top, Mode: fs.ModeDir | 0o750}), w.Add(archive.Entry{Path: "run", Mode: 0o755}), w.Close()))
		r.check(r.putTree(Upload{}, &stream))
		r.wantTree(r.home, tree{"f": "-rw-rw-r-- new", "fresh": "-rw-r----- made", "www": "drwxr-x---", "www/run": "-rwxr-xr-x "})
	})
}

func TestALinkDroppedDuringAWriteInPlace(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("f", "old", 0o644)
		r.check(os.Link(r.path("f"), r.path("twin")))
		dropped, run := make(chan struct{}), r.Server.Run
		r.Server.Run = func(ctx context.Context, command sshexec.Command) (sshexec.Exit, error) {
			select {
			case <-dropped:
				return sshexec.Exit{}, io.ErrUnexpectedEOF
			default:
				return run(ctx, command)
			}
		}
		err := r.Upload(r.Context(), Upload{OnChange: func() {
			close(dropped)
			r.relay.Drop()
		}}, r.single("f", "new"))
		if err == nil {
			r.Fatal("no error")
		}
		named := regexp.MustCompile(`f may be half written, and its old content is in (\S+)`).FindStringSubmatch(err.Error())
		if named == nil {
			r.Fatalf("got %v", err)
		}
		content, _ := os.ReadFile(named[1])
		if info, err := os.Stat(named[1]); err != nil || info.Mode() != privateMode || string(content) != "old" {
			r.Errorf("%s holds %q; error %v", named[1], content, err)
		}
	})
}

func TestAFullDiskDuringAWriteInPlace(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("small", "", fs.ModeDir|0o700)
		r.asRoot("cd " + r.home + " && mount -n -t tmpfs -o size=256k,mode=755 tmpfs small && printf old >small/f && chmod 666 small/f")
		r.wantRefusal(r.put("small/f", strings.Repeat("x", 3*pieceSize)), "small/f: ")
		r.wantContent("small/f", "old")
		r.wantTree(r.home, tree{"small": "drwx------"})
	})
}

func TestAnEditIsNeverWrittenInPlace(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("keys", "old", 0o600)
		r.check(os.Chown(r.path("keys"), r.user.user, wwwData))
		r.wantError(r.Edit(r.Context(), "keys", bytes.ToUpper), ErrOwner)
		r.wantTree(r.home, tree{"keys": "-rw------- old"})
	})
}

func TestSFTPWithARootOfItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, testrig.StartSSHD(t, "Match User deploy", "ChrootDirectory /run", "ForceCommand internal-sftp"), 0)
	r.asRoot("mkdir -m 777 /run/share")
	r.check(r.put("/share/f", "new"))
	r.wantContent("/share/f", "new")
	_, err := r.get(Download{Path: "/run/share/f"})
	r.wantError(err, ErrOwnRoot)
	r.wantError(r.put("/run/share/f", "new"), ErrOwnRoot)
	r.wantError(r.List(r.Context(), "/run/share", io.Discard), ErrOwnRoot)

	if _, err := withSFTP["sftp"](t).get(Download{Path: "/run/share/f"}); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrOwnRoot) {
		t.Errorf("with the system's root: %v", err)
	}
}
