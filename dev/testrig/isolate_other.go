//go:build !linux

package testrig

import "os/exec"

// isolated never returns here: only Linux has namespaces.
func isolated(t TB, _ string, _ ...string) *exec.Cmd {
	t.Helper()
	lacks(t, "Linux")
	return nil
}
