package sandbox

import (
	"os"
	"path/filepath"
	"testing"
)

// The restriction needs Ubuntu's kernel, so a script stands in for bubblewrap.
func TestAppArmorIsBlamedOnlyWhenItStopsBubblewrap(t *testing.T) {
	const denied = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
	for name, c := range map[string]struct {
		setting, bwrap string
		want           bool
	}{
		"restricted":       {"1\n", denied, true},
		"with a profile":   {"1\n", "exit 0", false},
		"another failure":  {"1\n", "echo 'bwrap: Unknown option' >&2; exit 1", false},
		"not restricted":   {"0\n", denied, false},
		"no such setting":  {"", denied, false},
		"bwrap is missing": {"1\n", "", false},
	} {
		folder := t.TempDir()
		t.Setenv("PATH", folder)
		write := func(file, start, text string) {
			if text == "" {
				return
			}
			if err := os.WriteFile(filepath.Join(folder, file), []byte(start+text), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		write("setting", "", c.setting)
		write("bwrap", "#!/bin/sh\n", c.bwrap)
		if got := blockedByAppArmor(filepath.Join(folder, "setting")); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
