package sandbox

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cofre/agent/clients"
	"cofre/internal/lazyregexp"
	"cofre/internal/paths"
)

// droppedVariables lead to the owner's session, or hold a password.
var droppedVariables = []string{
	"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "SSHPASS", "SUDO_ASKPASS",
	"DBUS_SESSION_BUS_ADDRESS", "DBUS_SESSION_BUS_PID", "DBUS_SYSTEM_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS",
	"GNOME_KEYRING_CONTROL", "GPG_AGENT_INFO", "BW_SESSION",
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "ICEAUTHORITY", "SESSION_MANAGER", "SWAYSOCK", "I3SOCK",
	"TMUX", "STY", "KITTY_LISTEN_ON", "DOCKER_HOST", "CONTAINER_HOST", "TMPDIR",
}

func environment() []string {
	return slices.DeleteFunc(append(os.Environ(), Variable+"=1"), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(droppedVariables, name)
	})
}

// folders are the owner's base folders.
type folders struct{ home, config, data, state, cache string }

func foldersOf(p paths.Paths) folders {
	return folders{p.Home, p.XDG.Config, p.XDG.Data, p.XDG.State, p.XDG.Cache}
}

// locate does not follow a client's own variable: only --write opens the folder that it names.
func (f folders) locate(places ...clients.Place) (located []string) {
	xdg := map[string]string{"XDG_CONFIG_HOME": f.config, "XDG_DATA_HOME": f.data, "XDG_STATE_HOME": f.state, "XDG_CACHE_HOME": f.cache}
	for _, place := range places {
		located = append(located, place.Locate(f.home, func(name string) string { return xdg[name] }))
	}
	return located
}

// agentState is where each client keeps its own files, by the name of its program.
func (f folders) agentState() map[string][]string {
	states := map[string][]string{}
	for _, c := range clients.All() {
		states[c.Program] = f.locate(c.Writes()...)
	}
	return states
}

// neededState is what must exist before program starts. A shell or a wrapper
// may start any client that has been set up.
func (f folders) neededState(program string) (needed []string) {
	for _, c := range clients.All() {
		if c.Program == program {
			needed = append(needed, f.locate(c.Writes()...)...)
		} else if paths.Exists(f.locate(c.Folder)[0]) {
			needed = append(needed, f.locate(c.State...)...)
		}
	}
	return needed
}

// createState makes what a client could not make in a read-only home.
func createState(path string) error {
	switch {
	case paths.Exists(path):
		return nil
	case filepath.Ext(path) == ".json":
		return os.WriteFile(path, []byte("{}\n"), 0o600)
	}
	return os.MkdirAll(path, 0o700)
}

func (f folders) cofre() []string {
	return []string{f.config + "/cofre", f.data + "/cofre", f.state + "/cofre"}
}

// keepassxc is where a native, Flatpak or Snap KeePassXC keeps its settings.
func (f folders) keepassxc() []string {
	flatpak, snap := f.home+"/.var/app/org.keepassxc.KeePassXC", f.home+"/snap/keepassxc"
	return []string{
		f.config + "/keepassxc", f.state + "/keepassxc", f.cache + "/keepassxc",
		flatpak + "/config/keepassxc", flatpak + "/.local/state/keepassxc", flatpak + "/cache/keepassxc",
		snap + "/current/.config/keepassxc", snap + "/current/.local/state/keepassxc", snap + "/common/.cache/keepassxc",
	}
}

// vaultFiles are the databases and their key files, which need not exist yet.
func (s Sandbox) vaultFiles(f folders) []string {
	var files []string
	for _, folder := range f.keepassxc() {
		settings, _ := os.ReadFile(folder + "/keepassxc.ini")
		files = append(files, recentFiles(string(settings))...)
	}
	if files = append(files, s.Vault.Files()...); len(files) == 0 {
		s.Warn("no KeePassXC settings name a database, so none is hidden; keep yours in %s, which the sandbox hides", f.data+"/cofre")
	}
	return files
}

var socketAddress = lazyregexp.New(`unix:(?:[^;]*,)?path=([^,;]+)`)

// secrets are the other things to hide, where they exist.
func (s Sandbox) secrets(f folders) []string {
	secrets := slices.Concat(f.cofre(), f.keepassxc(), []string{
		f.home + "/.ssh", f.home + "/.ansible/cp", f.home + "/.gnupg", f.data + "/keyrings", f.data + "/kwalletd",
		f.home + "/.Xauthority", os.Getenv("XAUTHORITY"), s.Paths.Agent, s.Paths.Config,
	})
	for _, match := range socketAddress().FindAllStringSubmatch(s.Paths.Bus, -1) {
		socket, _ := url.PathUnescape(match[1])
		secrets = append(secrets, socket)
	}
	return slices.DeleteFunc(secrets, func(path string) bool { return !filepath.IsAbs(path) })
}

// startup is what decides which daemon runs, and with what environment.
func (f folders) startup() []string {
	return []string{
		f.config + "/systemd", f.data + "/systemd", f.home + "/.config/systemd", f.config + "/environment.d",
		f.config + "/systemd/user/cofre.service", f.config + "/systemd/user/cofre.socket",
	}
}

// programs are this cofre, and any other that the owner would run by name.
func programs(self, bwrap string) []string {
	found := []string{self, bwrap}
	for _, name := range []string{"cofre", "cofre-ssh", "cofre-lista"} {
		found = append(found, filepath.Join(filepath.Dir(self), name))
		if path, err := exec.LookPath(name); err == nil {
			found = append(found, path)
		}
	}
	return slices.DeleteFunc(found, func(path string) bool { return !paths.Exists(path) })
}

// boundSockets lists the sockets that have a file. A read-only mount does not
// stop a connection to one.
func boundSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	// The table has the name at the time of binding, and ssh's ControlMaster takes another after it.
	folders := make(map[string]bool)
	var sockets []string
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			folders[filepath.Dir("/"+path)] = true
			if isSocket("/" + path) { // its folder may not be listable
				sockets = append(sockets, paths.Resolve("/"+path))
			}
		}
	}
	for folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSocket {
				sockets = append(sockets, paths.Resolve(filepath.Join(folder, entry.Name())))
			}
		}
	}
	return sockets
}
