package testrig

import "github.com/godbus/dbus/v5"

// The Secret Service, as both of its providers speak it.
const (
	secretsName         = "org.freedesktop.secrets"
	secretsPath         = "/org/freedesktop/secrets"
	collectionsPath     = secretsPath + "/collection/"
	serviceInterface    = "org.freedesktop.Secret.Service"
	collectionInterface = "org.freedesktop.Secret.Collection"
	itemInterface       = "org.freedesktop.Secret.Item"
	promptInterface     = "org.freedesktop.Secret.Prompt"
	propertiesInterface = "org.freedesktop.DBus.Properties"
)

// lockIs is false either way for a collection that is not on the bus.
func (b *Bus) lockIs(collection dbus.ObjectPath, want bool) bool {
	var locked bool
	err := b.call(secretsName, collection, propertiesInterface+".Get", collectionInterface, "Locked").Store(&locked)
	return err == nil && locked == want
}

// lock returns once the collection is locked.
func (b *Bus) lock(collection dbus.ObjectPath) {
	b.t.Helper()
	var locked []dbus.ObjectPath
	var prompt dbus.ObjectPath
	check(b.t, b.call(secretsName, secretsPath, serviceInterface+".Lock", []dbus.ObjectPath{collection}).Store(&locked, &prompt))
	if prompt != "/" { // KeePassXC's, which shows nothing
		check(b.t, b.call(secretsName, prompt, promptInterface+".Prompt", "").Err)
	}
	Eventually(b.t, string(collection)+" is locked", func() bool { return b.lockIs(collection, true) })
}

// end stops a provider, and waits until the bus knows.
func (b *Bus) end(provider *process) {
	b.t.Helper()
	provider.stop()
	Eventually(b.t, "the Secret Service leaves the bus", func() bool { return !b.owned(secretsName) })
}
