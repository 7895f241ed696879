package version

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"
)

func TestFromBuildInfo(t *testing.T) {
	daemon, built := filepath.Join(t.TempDir(), "cofre"), time.Date(2026, 1, 31, 12, 0, 5, 7e6, time.UTC)
	if err := errors.Join(os.WriteFile(daemon, nil, 0o600), os.Chtimes(daemon, built, built)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ stamp, revision, daemon, want string }{
		{"v0.2.0", "0123", daemon, "0.2.0"},
		{"v0.2.1-0.20260131120000-0123", "0123", daemon, "0.2.1-0.20260131120000-0123"},
		{"v0.2.0+dirty", "0123", daemon, "0.2.0+dirty.20260131120005.007"},
		{"(devel)", "", daemon, "dev.20260131120005.007"},
		{"", "", daemon + "-missing", "dev"},
	} {
		info := debug.BuildInfo{
			Main:     debug.Module{Version: c.stamp},
			Settings: []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: c.revision}},
		}
		if got, revision := fromBuildInfo(&info, c.daemon); got != c.want || revision != c.revision {
			t.Errorf("%q gave %q and %q, want %q and %q", c.stamp, got, revision, c.want, c.revision)
		}
	}
}
