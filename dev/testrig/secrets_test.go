package testrig

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godbus/dbus/v5"

	"cofre/vault/kdbx/kdbxtest"
)

const master = "Master pass-1"

func database(t *testing.T, name string) string {
	file := filepath.Join(scratch(t), name)
	check(t, kdbxtest.Write(file, kdbxtest.Vault{Password: master, Exposed: "cofre", Entries: []kdbxtest.Entry{
		{Title: "a"}, {Title: "b"}, {Title: "c"}, {Title: "old", Group: "cofre/retired"},
	}}))
	return file
}

func search(t *testing.T, bus *Bus, in dbus.ObjectPath, title string) (items []dbus.ObjectPath) {
	t.Helper()
	check(t, bus.call(secretsName, in, collectionInterface+".SearchItems", map[string]string{"Title": title}).Store(&items))
	return items
}

func raiseDialog(t *testing.T, bus *Bus, objects ...dbus.ObjectPath) {
	t.Helper()
	var prompt dbus.ObjectPath
	check(t, bus.call(secretsName, secretsPath, serviceInterface+".Unlock", objects).Store(new([]dbus.ObjectPath), &prompt))
	check(t, bus.call(secretsName, prompt, promptInterface+".Prompt", "").Err)
}

func TestBus(t *testing.T) {
	t.Parallel()
	bus := StartBus(t, NewHome(t))
	started, traffic, received := bus.Activatable(secretsName), bus.Monitor(), bus.Notifications()
	bus.Stop()
	bus.Start()

	check(t, bus.call(notificationsName, "/org/freedesktop/Notifications", notificationsName+".Notify",
		"", uint32(0), "", "summary", "body", []string{}, map[string]any{"hint": []byte("canary")}, int32(0)).Err)
	if got := received(); !slices.Equal(got, []string{"summary\nbody"}) {
		t.Errorf("notifications: %q", got)
	}
	if !bytes.Contains(traffic(), []byte("canary")) {
		t.Error("the monitor missed an array of bytes")
	}
	if bus.lockIs(loginKeyring, false) || started() {
		t.Error("the rig's own call started a service")
	}
	if bus.conn.Object(secretsName, secretsPath).Call("org.freedesktop.DBus.Peer.Ping", 0).Err == nil || !started() {
		t.Error("a call that may start a service left no mark")
	}
}

func TestKeePassXC(t *testing.T) {
	t.Parallel()
	bus := StartBus(t, NewHome(t))
	first, second := database(t, "first.kdbx"), database(t, "segundo cofre-é.v2.kdbx")
	k := StartKeePassXC(t, bus, KeePassXCOptions{}, master, first, second)
	for i, step := range []struct {
		do     func()
		locked [2]bool
	}{
		{func() { k.LockOne(first) }, [2]bool{true, false}},
		{k.Lock, [2]bool{true, true}},
		{func() { k.Unlock(first) }, [2]bool{false, true}},
		{k.CloseAll, [2]bool{true, true}},
		{func() { k.Unlock(second) }, [2]bool{true, false}},
		{k.Quit, [2]bool{true, true}},
		{k.Start, [2]bool{false, false}},
		{func() { bus.Stop(); bus.Start(); k.Start() }, [2]bool{false, false}},
		{k.Crash, [2]bool{true, true}},
	} {
		step.do()
		if got := [2]bool{k.Locked(first), k.Locked(second)}; got != step.locked {
			t.Fatalf("after step %d, locked: %v, want %v", i, got, step.locked)
		}
	}
}

func TestKeePassXCDialogs(t *testing.T) {
	t.Parallel()
	bus, file := StartBus(t, NewHome(t)), database(t, "vault.kdbx")
	k := StartKeePassXC(t, bus, KeePassXCOptions{Confirm: true}, master, file)
	ask := func(title string, answer func()) (allowed bool) {
		item := search(t, bus, collection(file), title)[0]
		raiseDialog(t, bus, item)
		answer()
		var locked bool
		check(t, bus.call(secretsName, item, propertiesInterface+".Get", itemInterface, "Locked").Store(&locked))
		return !locked
	}
	if ask("a", k.Deny) || !ask("a", k.Allow) || ask("b", k.DenyAll) {
		t.Error("an answer did not have its effect")
	}
	if ask("c", func() {}) || k.AccessDialogs() != 0 {
		t.Error("it asks again after Deny All & Future")
	}

	k.Lock()
	raiseDialog(t, bus, collection(file))
	k.CancelUnlock()
	if !k.Locked(file) || k.UnlockDialogs() != 0 {
		t.Error("the unlock was not cancelled")
	}
	raiseDialog(t, bus, collection(file))
	k.TypeMasterPassword()
	Eventually(t, "it unlocks", func() bool { return !k.Locked(file) })

	k.TrashGroup(2)
	if len(search(t, bus, collection(file), "old")) != 0 || len(search(t, bus, collection(file), "a")) != 1 {
		t.Error("the group was not trashed, or not alone")
	}
}

func TestGnomeKeyring(t *testing.T) {
	t.Parallel()
	bus := StartBus(t, NewHome(t))
	g := StartGnomeKeyring(t, bus)
	g.Store("label", "one", map[string]string{"Title": "before"})
	item := g.Store("label", "two", map[string]string{"Title": "after"})
	g.Lock()
	if !bus.lockIs(loginKeyring, true) {
		t.Error("it is not locked")
	}
	g.Unlock()
	var secret plainSecret
	check(t, bus.call(secretsName, dbus.ObjectPath(item), itemInterface+".GetSecret", g.session).Store(&secret))
	if string(secret.Value) != "two" || len(search(t, bus, loginKeyring, "before")) != 0 || len(search(t, bus, loginKeyring, "after")) != 1 {
		t.Errorf("the item was not replaced: its secret is %q", secret.Value)
	}
	g.Stop()
}
