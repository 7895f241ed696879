package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"cofre/internal/version"
)

// Release is the commit of version 0.1.0.
const Release = "3a7fbdf"

// Build compiles cofre's programs into dir, as they are shipped. The working
// directory must be inside the module.
func Build(dir string) error {
	// An import-path pattern would work from any folder, but makes go fetch
	// every module in go.mod, used or not.
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	programs := filepath.Join(filepath.Dir(string(goMod)), "cmd", "...")
	// An interrupted go build leaves its work folder behind.
	work, err := os.MkdirTemp("", "cofre-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	// The tests are clients too, so the programs get the test binary's version.
	ldflags := "-ldflags=-s -w -X cofre/internal/version.release=" + version.String()
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", ldflags, "-o", dir+"/", programs)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+work)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// BuildRelease puts the source of the Release into dir, and its programs into dir/bin. It needs the repository's history.
func BuildRelease(dir string) error {
	const script = `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -xC "$2" && cd "$2" &&
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags="-s -w" -o bin/ ./cmd/...`
	if out, err := exec.Command("sh", "-c", script, "sh", Release, dir).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", Release, err, out)
	}
	return nil
}
