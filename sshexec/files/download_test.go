package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/archive"
	"cofre/sshexec"
)

func TestFilesThatMisstateTheirSize(t *testing.T) {
	everyServer(t, func(r *rig) {
		for _, path := range []string{"/proc/version", "/sys/devices/system/cpu/possible"} {
			want, err := os.ReadFile(path)
			r.check(err)
			r.wantContent(path, string(want))
		}
		// This one comes a page at a time.
		if got, err := r.get(Download{Path: "/proc/self/smaps"}); len(got) < 16<<10 || !strings.Contains(got, "[stack]") {
			r.Errorf("got %d bytes and error %v", len(got), err)
		}
	})
}

func TestAFileThatChangesMeanwhile(t *testing.T) {
	bothWays(t, func(r *rig) {
		content := noise(MaxEditable + 4*pieceSize)
		while := func(change func(*os.File) error) Download {
			r.write("log", content, 0o600)
			return Download{Path: "log", Inspect: func(_ string, to io.Writer) io.WriteCloser {
				log, err := os.OpenFile(r.path("log"), os.O_WRONLY|os.O_APPEND, 0)
				if err := errors.Join(err, change(log), log.Close()); err != nil {
					r.Error(err)
				}
				return writerFunc(to.Write)
			}}
		}
		got, err := r.get(while(func(log *os.File) error {
			_, err := log.WriteString("one more line\n")
			return err
		}))
		if err != nil || got != content {
			r.Errorf("a growing log: got %d bytes and error %v", len(got), err)
		}
		_, err = r.get(while(func(log *os.File) error { return log.Truncate(1000) }))
		r.wantRefusal(err, "log: it shrank")
	})
}

func TestWithoutSFTPAFileThatIsReplacedArrivesAsOneVersion(t *testing.T) {
	t.Parallel()
	r := newRig(t, testrig.StartSSHD(t), 0).withoutSFTP()
	r.write("f", "the old and longer version", 0o600)
	r.write("next", "new", 0o600)
	// This ls renames the new version into place once the old one is open.
	r.write("bin", "", fs.ModeDir|0o700)
	r.write("bin/ls", "#!/bin/sh\n[ -f /dev/fd/0 ] && mv next f\nexec /bin/ls \"$@\"\n", 0o700)
	r.editingScripts(func(text string) string { return "PATH=" + filepath.Join(r.home, "bin") + ":$PATH; " + text })
	r.wantContent("f", "the old and longer version")
	r.check(os.Remove(r.path("bin/ls")))
	r.wantContent("f", "new")
}

func TestWithoutSFTPAnExitTrapAddsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, testrig.StartSSHD(t), 0).withoutSFTP()
	r.write(".bashrc", "trap 'echo bye' EXIT", 0o600)
	var output strings.Builder
	_, err := r.Server.Run(r.Context(), sshexec.Command{Line: "true", Stdout: &output, Stderr: io.Discard})
	if err != nil || output.String() != "bye\n" {
		t.Fatalf("the trap printed %q; error %v", &output, err)
	}
	for _, content := range []string{"", "text", noise(maxBuffered + 1)} {
		r.check(r.put("f", content))
		r.wantContent("f", content)
	}
}

func TestDownloadHooks(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("small", "text", 0o600)
		r.write("large", "", 0o600)
		r.check(os.Truncate(r.path("large"), MaxEditable+1))
		twice := func(_ string, content []byte) ([]byte, error) { return bytes.Repeat(content, 2), nil }
		if got, err := r.get(Download{Path: "small", Rewrite: twice}); got != "texttext" {
			r.Errorf("got %q and error %v", got, err)
		}
		_, err := r.get(Download{Path: "large", Rewrite: twice})
		r.wantRefusal(err, "large: it is over 16 MiB")

		// A refusal that comes after a file's last byte still keeps it from appearing.
		r.write("tree", "", fs.ModeDir|0o700)
		for _, name := range []string{"tree/a", "tree/b", "tree/c"} {
			r.write(name, noise(100<<10), 0o600)
		}
		errSecret := errors.New("it holds a secret")
		var stream bytes.Buffer
		r.wantError(r.Download(r.Context(), Download{Path: "tree", Recursive: true, Inspect: func(_ string, to io.Writer) io.WriteCloser {
			return writerFunc(func(p []byte) (int, error) {
				if p == nil {
					return 0, errSecret
				}
				return to.Write(p)
			})
		}}, &stream), errSecret)
		local := r.TempDir()
		r.wantError(archive.Unpack(&stream, local, archive.Top, new(skips)), archive.ErrTruncated)
		r.wantTree(local, tree{})
	})
}

func TestACutDownloadIsNeverComplete(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.write("large", "", 0o600)
		r.check(os.Truncate(r.path("large"), 1<<30))
		cutBy := func(ctx context.Context, cancel func()) error {
			var stream bytes.Buffer
			err := r.Download(ctx, Download{Path: "large"}, writerFunc(func(p []byte) (int, error) {
				cancel()
				return stream.Write(p)
			}))
			r.wantError(archive.Unpack(&stream, r.TempDir(), "large", new(skips)), archive.ErrTruncated)
			return err
		}

		errLocked := errors.New("locked")
		ctx, cancel := context.WithCancelCause(r.Context())
		r.wantError(cutBy(ctx, func() { cancel(errLocked) }), errLocked)
		err := cutBy(r.Context(), r.relay.Drop)
		if _, refusal := errors.AsType[*PathError](err); err == nil || refusal {
			r.Errorf("a lost connection: got %v", err)
		}
	})
}
