package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Need skips the test unless all the programs are installed. With
// COFRE_TEST_ALL=1 it fails instead, so that a full run cannot shrink unseen.
func Need(t TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		find(t, program)
	}
}

// NeedRoot is like Need, for a root that may make namespaces. The root of a
// container often may not.
func NeedRoot(t TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		lacks(t, "root")
	}
	if out, err := isolated(t, "mount -n -t proc proc /proc").CombinedOutput(); err != nil {
		lacks(t, fmt.Sprintf("a root that may make mount and PID namespaces: %v %s", err, out))
	}
}

// find also looks where servers are kept, which is not on a user's PATH.
func find(t TB, program string) string {
	t.Helper()
	for _, dir := range []string{"", "/usr/local/sbin", "/usr/sbin", "/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	lacks(t, program)
	return ""
}

func lacks(t TB, what string) {
	t.Helper()
	if os.Getenv("COFRE_TEST_ALL") == "1" {
		t.Fatalf("needs %s, and COFRE_TEST_ALL=1 allows no skipping", what)
	}
	t.Skipf("needs %s", what)
}
