package secretservice

import (
	"os"
	"strings"
	"testing"
	"time"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

func with(entry kdbxtest.Entry, name, value string) kdbxtest.Entry {
	entry.Attributes = map[string]string{name: value}
	return entry
}

// isUnusable checks the reason too.
func (d *desk) isUnusable(name string, texts ...string) {
	d.t.Helper()
	_, err := d.lookup(name)
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			d.t.Errorf("%s: got %v, want an error with %q", name, err, text)
		}
	}
}

// restartWith restarts KeePassXC on entries that were last edited on a given day. To
// stand for KeePassXC 2.8, a protected attribute is left out while the day stays the same.
func (d *desk) restartWith(app *testrig.KeePassXC, file string, day int, entries ...kdbxtest.Entry) {
	d.t.Helper()
	app.Crash()
	d.must(kdbxtest.Write(file, kdbxtest.Vault{Password: master, Entries: entries, Exposed: "cofre", Adjust: func(db *kp.Database) {
		for _, group := range db.Content.Root.Groups[0].Groups {
			for _, entry := range group.Entries {
				entry.Times.LastModificationTime.Time = time.Date(2020, time.March, day, 0, 0, 0, 0, time.UTC)
			}
		}
	}}))
	app.Start()
}

func TestHiddenSettingMakesTheEntryUnusable(t *testing.T) {
	const pin = "SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"
	d := newDesk(t, Options{})
	web, db, plain := server("web", "a"), server("db", "b"), server("plain", "c")
	file := d.file("servers")
	app := d.start(testrig.KeePassXCOptions{}, file)
	d.restartWith(app, file, 1, with(web, "cofre.policy", "read-only"), with(db, "Cofre.HostKey", pin), plain)
	d.works("web")
	if stored, err := os.ReadFile(d.options.SettingNamesFile); err != nil || strings.Contains(string(stored), "read-only") {
		t.Errorf("%v, or a value was stored: %s", err, stored)
	}

	d.restartWith(app, file, 1, web, db, plain)
	d.Vault = New(d.bus, d.options) // the upgrade restarts the daemon too
	d.isUnusable("web", "cofre.policy", "turn Protect off")
	d.isUnusable("db", "cofre.hostkey", "turn Protect off")
	d.works("plain")

	// An edit of another field mends nothing. Showing the attribute does, even with no value.
	d.restartWith(app, file, 2, web, with(db, "cofre.hostkey", ""), plain)
	d.isUnusable("web", "cofre.policy")
	d.works("db")
	d.restartWith(app, file, 3, with(web, "cofre.policy", "read-only"), db, plain)
	if policy := d.find("web").Settings.Rules.Profile; policy != "read-only" {
		t.Errorf("the policy is %q", policy)
	}
	d.works("db") // its attribute was removed by an edit

	// A backup from before the upgrade.
	d.restartWith(app, file, 1, web, db, plain)
	d.isUnusable("web", "cofre.policy")
}

func TestHiddenDefaultMakesEveryEntryUnusable(t *testing.T) {
	d := newDesk(t, Options{})
	web, defaults := server("web", "a"), server("cofre", "")
	file := d.file("servers")
	app := d.start(testrig.KeePassXCOptions{}, file)
	d.restartWith(app, file, 1, web, with(defaults, "cofre.deny", "rm *"))
	d.works("web")
	d.restartWith(app, file, 1, web, defaults)
	d.isUnusable("web", "the defaults entry", "cofre.deny", "turn Protect off")
}

func TestDamagedSettingNamesFileIsNotPassedOver(t *testing.T) {
	d := newDesk(t, Options{})
	d.must(os.WriteFile(d.options.SettingNamesFile, []byte(`{"cut`), 0o600))
	file := d.file("servers", server("web", "a"))
	app := d.start(testrig.KeePassXCOptions{}, file)
	d.isUnusable("web", "delete "+d.options.SettingNamesFile)

	d.must(os.Remove(d.options.SettingNamesFile))
	app.Lock()
	app.Unlock(file)
	d.works("web")
}
