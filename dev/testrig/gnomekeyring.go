package testrig

import (
	"syscall"

	"github.com/godbus/dbus/v5"
)

const (
	loginKeyring    = collectionsPath + "login"
	keyringPassword = "login-keyring-password"
)

// GnomeKeyring is the real gnome-keyring, as a Secret Service and nothing else.
// What Store and Unlock send crosses the bus in clear.
type GnomeKeyring struct {
	t       TB
	bus     *Bus
	daemon  *process
	session dbus.ObjectPath
	items   map[string]dbus.ObjectPath // by label
}

// StartGnomeKeyring returns once a new, empty login keyring is unlocked.
func StartGnomeKeyring(t TB, bus *Bus) *GnomeKeyring {
	t.Helper()
	g := &GnomeKeyring{t: t, bus: bus, items: make(map[string]dbus.ObjectPath)}
	g.daemon = spawn(t, launch{
		argv:  []string{"gnome-keyring-daemon", "--foreground", "--components=secrets", "--unlock"},
		env:   bus.env(),
		stdin: keyringPassword,
		endBy: syscall.SIGKILL,
	})
	g.daemon.await("the login keyring is unlocked", func() bool { return bus.lockIs(loginKeyring, false) })
	var output dbus.Variant
	check(t, bus.call(secretsName, secretsPath, serviceInterface+".OpenSession", "plain", dbus.MakeVariant("")).Store(&output, &g.session))
	return g
}

// Store saves an item in the login keyring. One of the same label is edited in
// place, and keeps its path.
func (g *GnomeKeyring) Store(label, secret string, attributes map[string]string) (itemPath string) {
	g.t.Helper()
	item, exists := g.items[label]
	if exists {
		check(g.t, g.bus.call(secretsName, item, itemInterface+".SetSecret", g.plain(secret)).Err)
		check(g.t, g.bus.call(secretsName, item, propertiesInterface+".Set", itemInterface, "Attributes", dbus.MakeVariant(attributes)).Err)
		return string(item)
	}
	properties := map[string]dbus.Variant{
		itemInterface + ".Label":      dbus.MakeVariant(label),
		itemInterface + ".Attributes": dbus.MakeVariant(attributes),
	}
	var prompt dbus.ObjectPath
	check(g.t, g.bus.call(secretsName, loginKeyring, collectionInterface+".CreateItem", properties, g.plain(secret), false).Store(&item, &prompt))
	g.items[label] = item
	return string(item)
}

// Lock locks the login keyring.
func (g *GnomeKeyring) Lock() {
	g.t.Helper()
	g.bus.lock(loginKeyring)
}

// Unlock unlocks it. The standard way would need a desktop to prompt on.
func (g *GnomeKeyring) Unlock() {
	g.t.Helper()
	const method = "org.gnome.keyring.InternalUnsupportedGuiltRiddenInterface.UnlockWithMasterPassword"
	check(g.t, g.bus.call(secretsName, secretsPath, method, dbus.ObjectPath(loginKeyring), g.plain(keyringPassword)).Err)
}

// Stop kills the daemon.
func (g *GnomeKeyring) Stop() {
	g.t.Helper()
	g.bus.end(g.daemon)
}

type plainSecret struct {
	Session           dbus.ObjectPath
	Parameters, Value []byte
	ContentType       string
}

func (g *GnomeKeyring) plain(secret string) plainSecret {
	return plainSecret{Session: g.session, Value: []byte(secret), ContentType: "text/plain"}
}
