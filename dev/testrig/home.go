package testrig

import (
	"os"
	"path/filepath"
)

// Home is a throwaway home folder.
type Home struct{ Dir string }

// NewHome makes a Home that is removed at cleanup.
func NewHome(t TB) *Home {
	t.Helper()
	h := &Home{Dir: scratch(t)}
	for _, dir := range h.folders() {
		check(t, os.MkdirAll(dir, 0o700))
	}
	return h
}

// Env returns a complete environment that leads to nothing of the user's: no
// file, no ssh-agent, no display and no bus but one from StartBus.
func (h *Home) Env() []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + h.Dir,
		"LC_ALL=C.UTF-8",
		// Left unset, D-Bus clients would go looking for the real buses.
		"DBUS_SESSION_BUS_ADDRESS=" + h.busAddress(),
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(h.Dir, "no-system-bus"),
	}
	for name, dir := range h.folders() {
		env = append(env, name+"="+dir)
	}
	return env
}

func (h *Home) busAddress() string { return "unix:path=" + filepath.Join(h.Dir, "bus") }

func (h *Home) folders() map[string]string {
	return map[string]string{
		"XDG_CONFIG_HOME": filepath.Join(h.Dir, ".config"),
		"XDG_DATA_HOME":   filepath.Join(h.Dir, ".local", "share"),
		"XDG_STATE_HOME":  filepath.Join(h.Dir, ".local", "state"),
		"XDG_CACHE_HOME":  filepath.Join(h.Dir, ".cache"),
		"XDG_RUNTIME_DIR": filepath.Join(h.Dir, "run"),
		"TMPDIR":          filepath.Join(h.Dir, "tmp"),
	}
}

// scratch makes a folder that is removed at cleanup. It ignores TMPDIR, which
// may be closed to test accounts, or too long for a socket's 107-byte path.
func scratch(t TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "cofre-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}
