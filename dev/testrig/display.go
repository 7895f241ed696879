package testrig

import (
	"bytes"
	"context"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// A display is a private X server with no window manager, and a keyboard.
type display struct {
	t        TB
	variable string // DISPLAY=…
}

func startDisplay(t TB) *display {
	t.Helper()
	Need(t, "xdotool")
	server := spawn(t, launch{
		argv:  []string{"Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-extension", "GLX", "-screen", "0", "1024x768x24"},
		env:   NewHome(t).Env(),
		endBy: syscall.SIGTERM,
	})
	server.await("Xvfb names its display", func() bool { return bytes.HasSuffix(server.read("stdout"), []byte("\n")) })
	return &display{t: t, variable: "DISPLAY=:" + string(bytes.TrimSpace(server.read("stdout")))}
}

// windows lists the showing windows whose title matches.
func (d *display) windows(title string) []string {
	d.t.Helper()
	var found []string
	Eventually(d.t, "xdotool lists the windows", func() bool {
		// It fails in silence if there is none, and aloud if one closes under it.
		out, err := d.xdotool("search", "--onlyvisible", "--name", title)
		found = strings.Fields(out)
		return err == nil || out == ""
	})
	return found
}

// send waits for a window, gives it the keyboard and runs an xdotool command.
func (d *display) send(title string, command ...string) (window string) {
	d.t.Helper()
	var found []string
	Eventually(d.t, "a window called "+title, func() bool {
		found = d.windows(title)
		return len(found) > 0
	})
	if out, err := d.xdotool(append([]string{"windowfocus", "--sync", found[0]}, command...)...); err != nil {
		d.t.Fatalf("xdotool %v: %v\n%s", command, err, out)
	}
	return found[0]
}

// answer presses keys in a dialog, and waits until it has closed.
func (d *display) answer(title string, keys ...string) {
	d.t.Helper()
	window := d.send(title)
	// X may give the next dialog the same ID at once, so the name counts too.
	name := func() string {
		out, _ := d.xdotool("getwindowname", window)
		return out
	}
	answered := name()
	d.send(title, append([]string{"key"}, keys...)...)
	Eventually(d.t, title+" closes", func() bool { return !slices.Contains(d.windows(title), window) || name() != answered })
}

func (d *display) xdotool(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "xdotool", args...)
	cmd.Env = []string{d.variable, "LC_ALL=C.UTF-8"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}
