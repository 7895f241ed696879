package testrig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
)

const keepassxcConfig = `[General]
ConfigVersion=2
SingleInstance=false
UpdateCheckMessageShown=true
RememberLastDatabases=false
OpenPreviousDatabasesOnStartup=false
AutoReloadOnChange=true
[GUI]
CheckForUpdates=false
Language=en_US
[Security]
LockDatabaseIdle=false
LockDatabaseScreenLock=false
[FdoSecrets]
Enabled=true
ShowNotification=false
ConfirmAccessItem=%t
`

const mainWindow = "org.keepassxc.KeePassXC.MainWindow"

// KeePassXCOptions are off by default, which starts fastest.
type KeePassXCOptions struct {
	// Confirm has it ask before it gives out a password, and implies Display.
	Confirm bool
	// Display gives it a private X server, where its dialogs can be answered.
	Display bool
}

// KeePassXC is the real program, as the Secret Service of a Bus.
type KeePassXC struct {
	t        TB
	bus      *Bus
	password string
	files    []string
	launch   launch
	display  *display // nil if it has none
	program  *process
}

// StartKeePassXC returns once every file is unlocked and on the bus. The files
// share one password, and need different names.
func StartKeePassXC(t TB, bus *Bus, options KeePassXCOptions, password string, files ...string) *KeePassXC {
	t.Helper()
	Need(t, "keepassxc")
	k := &KeePassXC{t: t, bus: bus, password: password, files: files}
	for i, file := range files {
		if slices.ContainsFunc(files[:i], func(other string) bool { return collection(other) == collection(file) }) {
			t.Fatalf("testrig: two databases are called %s, so the path of one would be random", filepath.Base(file))
		}
	}
	config := filepath.Join(scratch(t), "keepassxc.ini")
	check(t, os.WriteFile(config, fmt.Appendf(nil, keepassxcConfig, options.Confirm), 0o600))
	k.launch = launch{
		argv:  append([]string{"keepassxc", "--config", config, "--localconfig", config + ".local", "--pw-stdin"}, files...),
		env:   append(bus.env(), "QT_QPA_PLATFORM=offscreen"),
		stdin: strings.Repeat(password+"\n", len(files)),
		endBy: syscall.SIGKILL,
	}
	if options.Confirm || options.Display {
		k.display = startDisplay(t)
		k.launch.env = append(k.launch.env, k.display.variable, "QT_QPA_PLATFORM=xcb", "QT_XCB_GL_INTEGRATION=none")
	}
	if options.Confirm && os.Geteuid() == 0 {
		// Root would see into a client that is not dumpable, and leave out the
		// warning that a user gets.
		k.launch.argv = append([]string{"setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"}, k.launch.argv...)
	}
	k.Start()
	return k
}

// Start runs it again on the same files, in place of one that still runs.
func (k *KeePassXC) Start() {
	k.t.Helper()
	if k.program != nil {
		k.Crash()
	}
	k.program = spawn(k.t, k.launch)
	// On a busy machine, KeePassXC 2.7.4 now and then starts and never serves its files.
	if !poll(func() bool { return !slices.ContainsFunc(k.files, k.Locked) }) {
		k.t.Logf("starting KeePassXC again, since it served no file in %v:\n%s", patience, k.program.read("stderr"))
		k.Crash()
		k.program = spawn(k.t, k.launch)
	}
	k.awaitUnlocked(k.files...)
}

// Quit ends it as its menu does.
func (k *KeePassXC) Quit() {
	k.t.Helper()
	_ = k.window("appExit") // it may be gone before it answers
	k.program.await("KeePassXC quits", func() bool { return !k.bus.owned(mainWindow) })
	k.bus.end(k.program)
}

// Crash kills it.
func (k *KeePassXC) Crash() {
	k.t.Helper()
	k.bus.end(k.program)
}

// Lock locks every open database, as its menu does.
func (k *KeePassXC) Lock() {
	k.t.Helper()
	check(k.t, k.window("lockAllDatabases"))
	k.program.await("every database is locked", func() bool {
		return !slices.ContainsFunc(k.files, func(file string) bool { return !k.Locked(file) })
	})
}

// LockOne locks one database.
func (k *KeePassXC) LockOne(file string) {
	k.t.Helper()
	k.bus.lock(collection(file))
}

// Unlock unlocks a database, or opens a closed one. The master password
// crosses the bus in clear.
func (k *KeePassXC) Unlock(file string) {
	k.t.Helper()
	check(k.t, k.window("openDatabase", file, k.password))
	k.awaitUnlocked(file)
}

// Locked reports whether a database is anything but open and unlocked.
func (k *KeePassXC) Locked(file string) bool { return !k.bus.lockIs(collection(file), false) }

// CloseAll closes every database, and leaves the program running.
func (k *KeePassXC) CloseAll() {
	k.t.Helper()
	check(k.t, k.window("closeAllDatabases"))
}

func (k *KeePassXC) window(method string, args ...any) error {
	return k.bus.call(mainWindow, "/keepassxc", mainWindow+"."+method, args...).Err
}

func (k *KeePassXC) awaitUnlocked(files ...string) {
	k.t.Helper()
	k.program.await("KeePassXC is on the bus", func() bool { return k.bus.owned(secretsName) })
	for _, file := range files {
		k.program.await(file+" is unlocked", func() bool { return !k.Locked(file) })
	}
}

// collection is where KeePassXC serves a file.
func collection(file string) dbus.ObjectPath {
	path := []byte(collectionsPath)
	for _, c := range []byte(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))) {
		if '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' {
			path = append(path, c)
		} else {
			path = fmt.Appendf(path, "_%02X", c)
		}
	}
	return dbus.ObjectPath(path)
}
