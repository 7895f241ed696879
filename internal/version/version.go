// Package version tells which build this is.
package version

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
)

const shortHash = 12

// The Makefile sets these through the linker.
var release, commit string

// Without the Makefile, the version is worked out as the program starts. A
// daemon thus keeps its version when its file is replaced.
func init() {
	if release == "" {
		info, _ := debug.ReadBuildInfo()
		self, _ := os.Executable()
		release, commit = fromBuildInfo(cmp.Or(info, new(debug.BuildInfo)), filepath.Join(filepath.Dir(self), "cofre"))
	}
}

// fromBuildInfo returns the version that Go stamped. A missing or dirty stamp
// does not identify the source, so the time of the daemon's file is added. The
// three programs are installed side by side, and so agree on that time.
func fromBuildInfo(info *debug.BuildInfo, daemonFile string) (release, commit string) {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value
		}
	}
	release, stamped := strings.CutPrefix(info.Main.Version, "v")
	if !stamped {
		release = "dev"
	} else if !strings.HasSuffix(release, "+dirty") {
		return release, commit
	}
	if file, err := os.Stat(daemonFile); err == nil {
		release += file.ModTime().UTC().Format(".20060102150405.000")
	}
	return release, commit
}

// String returns the version, on which the clients and the daemon must agree.
func String() string { return release }

// Build returns the version and the commit, for --version.
func Build() string {
	if commit == "" {
		return release
	}
	return release + " (commit " + commit[:min(len(commit), shortHash)] + ")"
}
