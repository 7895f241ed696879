package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestNoLinkHidesAFileFromAdmit(t *testing.T) {
	everyServer(t, func(r *rig) {
		r.write("private", "", fs.ModeDir|0o700)
		r.write("private/inner", "", fs.ModeDir|0o700)
		r.write("private/inner/secret.txt", "canary", 0o600)
		r.write("public", "", fs.ModeDir|0o700)
		for link, target := range map[string]string{
			"file": "private/inner/secret.txt", "chain": r.path("file"), "folder": "private/inner", "middle": "private", "public/link": "../file",
		} {
			r.check(os.Symlink(target, r.path(link)))
		}
		denied := errors.New("denied")
		admit := func(files []File) error {
			if len(files) == 1 && files[0].Real == r.path("private/inner/secret.txt") && files[0].Home == r.home {
				return denied
			}
			return nil
		}

		for _, path := range []string{"file", "~/chain", "public/link", "middle/inner/secret.txt", "folder/../inner/secret.txt"} {
			r.wantError(r.Download(r.Context(), Download{Path: path, Admit: admit}, io.Discard), denied)
			r.wantError(r.Upload(r.Context(), Upload{Path: path, Admit: admit}, r.single("new", "changed")), denied)
		}
		r.wantError(r.Upload(r.Context(), Upload{Path: "folder", Admit: admit}, r.single("secret.txt", "changed")), denied)
		r.wantContent("chain", "canary")
		for _, path := range []string{"folder", "folder/", "folder/.", "folder/..", "middle/inner"} {
			r.wantError(r.Download(r.Context(), Download{Path: path, Recursive: true, Admit: admit}, io.Discard), denied)
		}

		var stream strings.Builder
		r.check(r.Download(r.Context(), Download{Path: "public", Recursive: true, Admit: admit}, &stream))
		if strings.Contains(stream.String(), "canary") {
			r.Error("a link inside a tree was followed")
		}
	})
}
