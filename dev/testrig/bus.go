package testrig

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/godbus/dbus/v5"
)

// busConfig has a session bus's policy and limits, but none of its services.
const busConfig = `<busconfig>
  <type>session</type>
  <listen>%s</listen>
  <auth>EXTERNAL</auth>
  <servicedir>%s</servicedir>
  <policy context="default">
    <allow send_destination="*" eavesdrop="true"/>
    <allow eavesdrop="true"/>
    <allow own="*"/>
  </policy>
  <limit name="max_replies_per_connection">50000</limit>
  <limit name="max_match_rules_per_connection">50000</limit>
</busconfig>
`

const (
	busName           = "org.freedesktop.DBus"
	busPath           = "/org/freedesktop/DBus"
	notificationsName = "org.freedesktop.Notifications"
)

// Bus is a private session bus.
type Bus struct {
	Address string

	t      TB
	dir    string // holds the configuration and the service files
	daemon *process
	conn   *dbus.Conn
	// guests join the bus again each time that it starts.
	guests []func()
}

// StartBus starts a bus where home's environment looks for one.
func StartBus(t TB, home *Home) *Bus {
	t.Helper()
	b := &Bus{Address: home.busAddress(), t: t, dir: scratch(t)}
	check(t, os.WriteFile(b.config(), fmt.Appendf(nil, busConfig, b.Address, b.dir), 0o600))
	b.Start()
	return b
}

func (b *Bus) config() string { return filepath.Join(b.dir, "bus.conf") }

// Start brings a stopped bus back. Monitor and Notifications carry on, but a
// KeePassXC has to be started again.
func (b *Bus) Start() {
	b.t.Helper()
	b.daemon = spawn(b.t, launch{
		argv:  []string{"dbus-daemon", "--nofork", "--config-file", b.config()},
		env:   []string{"HOME=" + b.dir},
		endBy: syscall.SIGTERM,
	})
	b.daemon.await("the bus answers", func() bool {
		var err error
		b.conn, err = dbus.Connect(b.Address)
		return err == nil
	})
	b.t.Cleanup(b.Stop)
	for _, join := range b.guests {
		join()
	}
}

// Stop ends the bus, and with it every connection.
func (b *Bus) Stop() {
	b.conn.Close()
	b.daemon.stop()
}

// Activatable lets the bus start a service for name. The service only records
// that it was started, and fails.
func (b *Bus) Activatable(name string) (started func() bool) {
	b.t.Helper()
	marker := filepath.Join(b.dir, name+".started")
	service := fmt.Sprintf("[D-BUS Service]\nName=%s\nExec=/bin/sh -c ': >%s; exit 1'\n", name, marker)
	check(b.t, os.WriteFile(filepath.Join(b.dir, name+".service"), []byte(service), 0o600))
	check(b.t, b.call(busName, busPath, busName+".ReloadConfig").Err)
	return func() bool {
		_, err := os.Stat(marker)
		return err == nil
	}
}

// Monitor records every message from now on, as its bytes cross the bus.
func (b *Bus) Monitor() (traffic func() []byte) {
	b.t.Helper()
	var monitors []*process
	traffic = func() []byte {
		b.t.Helper()
		var all []byte
		// Messages keep their order, so once this one is recorded all before it are.
		mark := "test.mark" + rand.Text()
		monitors[len(monitors)-1].await("dbus-monitor catches up", func() bool {
			b.owned(mark)
			all = nil
			for _, m := range monitors {
				all = append(all, m.read("stdout")...)
			}
			return !b.conn.Connected() || bytes.Contains(all, []byte(mark))
		})
		return all
	}
	b.host(func() {
		monitors = append(monitors, spawn(b.t, launch{
			argv:  []string{"dbus-monitor", "--binary", "--address", b.Address},
			env:   []string{"HOME=" + b.dir},
			endBy: syscall.SIGTERM,
		}))
		traffic()
	})
	return traffic
}

// Notifications stands in for the desktop. Each notification is recorded as its
// summary, a newline and its body.
func (b *Bus) Notifications() (received func() []string) {
	b.t.Helper()
	var mu sync.Mutex
	var texts []string
	notify := func(_ string, _ uint32, _, summary, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
		mu.Lock()
		defer mu.Unlock()
		texts = append(texts, summary+"\n"+body)
		return uint32(len(texts)), nil
	}
	b.host(func() {
		check(b.t, b.conn.ExportMethodTable(map[string]any{"Notify": notify}, "/org/freedesktop/Notifications", notificationsName))
		_, err := b.conn.RequestName(notificationsName, dbus.NameFlagDoNotQueue)
		check(b.t, err)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(texts)
	}
}

func (b *Bus) host(join func()) {
	b.guests = append(b.guests, join)
	join()
}

// env is for a program on this bus, with a home of its own.
func (b *Bus) env() []string {
	return append(NewHome(b.t).Env(), "DBUS_SESSION_BUS_ADDRESS="+b.Address)
}

func (b *Bus) call(name string, path dbus.ObjectPath, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return b.conn.Object(name, path).CallWithContext(ctx, method, dbus.FlagNoAutoStart, args...)
}

// owned is false, too, while the bus is stopped.
func (b *Bus) owned(name string) (owned bool) {
	return b.call(busName, busPath, busName+".NameHasOwner", name).Store(&owned) == nil && owned
}
