package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"cofre/dev/testrig"
	"cofre/internal/archive"
	"cofre/sshexec"
)

func TestAnUploadKeepsModesAndLinks(t *testing.T) {
	everyServer(t, func(r *rig) {
		r.write("real", "", fs.ModeDir|0o700)
		r.write("real/deep", "", fs.ModeDir|0o700)
		r.write("real/config", "old", fs.ModeSetuid|0o510)
		r.check(errors.Join(
			os.Symlink("real/deep", r.path("dir")), os.Symlink("../config", r.path("real/deep/link")),
			os.Symlink(r.path("real/later"), r.path("dangling"))))

		var asked []File
		r.check(r.Upload(r.Context(), Upload{Path: "dir/link", Admit: func(files []File) error {
			asked = append(asked, files...)
			return nil
		}}, r.single("source", "new")))
		if want := []File{{"dir/link", r.path("real/config"), r.home, true}}; !slices.Equal(asked, want) {
			r.Errorf("asked about %v, want %v", asked, want)
		}
		r.check(errors.Join(r.put("dangling", "made"), r.put("dir/", "inside")))
		r.wantTree(r.home, tree{
			"real": "drwx------", "real/deep": "drwx------", "real/config": "-r-s--x--- new",
			"real/later": "-rw-r----- made", "real/deep/source": "-rw-r----- inside",
			"dir": "-> real/deep", "real/deep/link": "-> ../config", "dangling": "-> " + r.path("real/later"),
		})
		r.wantContent("dir/link", "new")
	})
}

func TestATreeJoinsADirectoryThatIsThere(t *testing.T) {
	everyServer(t, func(r *rig) {
		r.write("www", "", fs.ModeDir|fs.ModeSetgid|0o770)
		r.write("www/v1", "", fs.ModeDir|0o700)
		r.check(os.Symlink("v1", r.path("www/current")))
		var stream bytes.Buffer
		w := archive.NewWriter(&stream, archive.Top)
		r.check(errors.Join(
			w.Add(archive.Entry{Path: archive.Top, Mode: fs.ModeDir | 0o700}),
			w.Add(archive.Entry{Path: "v2", Mode: fs.ModeDir | 0o550}),
			w.Add(archive.Entry{Path: "v2/f", Mode: 0o440}),
			w.Add(archive.Entry{Path: "current", Mode: fs.ModeSymlink, Target: "v2"}), w.Close()))
		for range 2 { // the second time, into a read-only directory
			r.check(r.putTree(Upload{Path: "www"}, &stream))
			r.wantTree(r.home, tree{"www": "drwxrws---", "www/v1": "drwx------", "www/v2": "dr-xr-s---", "www/v2/f": "-r--r----- ", "www/current": "-> v2"})
		}
	})
}

func TestATreeIsCheckedBeforeAnythingIsWritten(t *testing.T) {
	bothWays(t, func(r *rig) {
		var stream bytes.Buffer
		w := archive.NewWriter(&stream, "www")
		r.check(errors.Join(w.Add(archive.Entry{Path: archive.Top, Mode: fs.ModeDir | 0o755}),
			w.Add(archive.Entry{Path: "a", Mode: 0o644}), w.Add(archive.Entry{Path: "z", Mode: 0o644}), w.Close()))
		errHook := errors.New("the hook says no")
		changed := func() { r.Error("something was changed") }
		r.wantError(r.putTree(Upload{OnChange: changed, Admit: func(files []File) error {
			if len(files) != 3 {
				r.Errorf("asked about %v", files)
			}
			return errHook
		}}, &stream), errHook)
		r.wantError(r.putTree(Upload{OnChange: changed, Restore: func(path string, content []byte, _ func() ([]byte, error)) ([]byte, error) {
			if path == "www/z" {
				return nil, errHook
			}
			return content, nil
		}}, &stream), errHook)
		r.wantTree(r.home, tree{})

		r.write("www", "", fs.ModeDir|0o700)
		r.write("www/z", "", fs.ModeDir|0o700)
		r.wantRefusal(r.putTree(Upload{OnChange: changed}, &stream), "www/z: is a directory")
	})
}

func TestRestoreSeesTheDestinationAsItIs(t *testing.T) {
	bothWays(t, func(r *rig) {
		upload := Upload{Path: "env", Restore: func(_ string, content []byte, current func() ([]byte, error)) ([]byte, error) {
			old, err := current()
			return append(old, content...), err
		}}
		r.check(r.Upload(r.Context(), upload, r.single("env", "a")))
		r.check(r.Upload(r.Context(), upload, r.single("env", "b")))
		r.wantTree(r.home, tree{"env": "-rw-r----- ab"})
	})
}

func TestAFailedUploadLeavesTheOldFile(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("f", "old", 0o644)
		errHook := errors.New("the hook says no")
		small, large := r.single("f", "new").Bytes(), r.single("f", noise(MaxEditable+1)).Bytes()
		for _, c := range []struct {
			upload  Upload
			archive []byte
			want    error
		}{
			{Upload{}, small[:1024], archive.ErrTruncated},
			{Upload{}, large[:1<<20], archive.ErrTruncated},
			{Upload{}, large[:len(large)-1], archive.ErrTruncated},
			{Upload{Admit: func([]File) error { return errHook }}, small, errHook},
			{Upload{Restore: func(string, []byte, func() ([]byte, error)) ([]byte, error) { return nil, errHook }}, small, errHook},
			{Upload{Guard: func(all io.Reader) io.Reader { return io.MultiReader(all, iotest.ErrReader(errHook)) }}, large, errHook},
		} {
			r.wantError(r.Upload(r.Context(), c.upload, bytes.NewReader(c.archive)), c.want)
			r.wantTree(r.home, tree{"f": "-rw-r--r-- old"})
		}
	})
}

// uploadUntil uploads a large file as f, and calls cut when part of it is on the server.
func (r *rig) uploadUntil(ctx context.Context, cancel func()) error {
	r.write("f", "old", 0o644)
	stream := r.single("f", strings.Repeat("x", MaxEditable+1))
	return r.Upload(ctx, Upload{}, io.MultiReader(io.LimitReader(stream, 4*pieceSize), interlude(func() {
		testrig.Eventually(r, "part of the file is there, and private", func() bool {
			return slices.ContainsFunc(r.unfinished(), func(path string) bool {
				info, err := os.Stat(path)
				return err == nil && info.Size() > 0 && info.Mode() == 0o600
			})
		})
		cancel()
	}), stream))
}

func TestAnInterruptedUploadLeavesNothing(t *testing.T) {
	everyServer(t, func(r *rig) {
		errStop := errors.New("interrupted")
		ctx, cancel := context.WithCancelCause(r.Context())
		r.wantError(r.uploadUntil(ctx, func() { cancel(errStop) }), errStop)
		r.wantTree(r.home, tree{"f": "-rw-r--r-- old"})
	})
}

func TestAConnectionDroppedMidUpload(t *testing.T) {
	bothWays(t, func(r *rig) {
		err := r.uploadUntil(r.Context(), r.relay.Drop)
		if _, refusal := errors.AsType[*PathError](err); err == nil || refusal {
			r.Errorf("got %v", err)
		}
		r.wantContent("f", "old")
	})
}

func TestASilentLinkDoesNotHoldUpAnInterruption(t *testing.T) {
	bothWays(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		var cancelled time.Time
		r.wantError(r.uploadUntil(ctx, func() {
			r.relay.Silence()
			cancel()
			cancelled = time.Now()
		}), context.Canceled)
		if took := time.Since(cancelled); took > 2*cleanupTimeout {
			r.Errorf("it took %v", took)
		}
	})
}

func TestAFullDiskOnTheServer(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("small", "", fs.ModeDir|0o700)
		mount := sshexec.Command{Line: "mount -n -t tmpfs -o size=256k tmpfs " + r.path("small"), Stdout: os.Stderr, Stderr: os.Stderr}
		_, err := r.login(r.server.Root).Run(r.Context(), mount)
		r.check(err)
		r.check(r.put("small/f", "old"))
		for _, size := range []int{400 << 10, MaxEditable + 1} {
			err := r.put("small/f", strings.Repeat("x", size))
			r.wantRefusal(err, "small/f: ")
			if text := fmt.Sprint(err); !strings.Contains(text, "full") && !strings.Contains(text, "no space") {
				r.Errorf("%q does not tell of the disk", text)
			}
		}
		r.wantContent("small/f", "old")
		var listing strings.Builder
		if err := r.List(r.Context(), "small", &listing); err != nil || strings.Count(listing.String(), "\n") != 1 {
			r.Errorf("got %q and error %v", &listing, err)
		}
	})
}
