// Package testrig gives tests and benchmarks real peers to talk to: OpenSSH,
// dropbear, ssh-agent, KeePassXC, gnome-keyring and systemd, on loopback, on
// private buses and with scratch homes.
//
// Whatever it starts ends at cleanup, and the machine keeps no user, process
// or file from it.
package testrig

import "time"

const (
	// patience is generous because it is only ever used up by a failing test.
	patience     = 20 * time.Second
	pollInterval = 2 * time.Millisecond
)

// TB is the part of testing.TB that the rig uses, so that a program can use
// the rig too. Fatalf and Skipf do not return.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Logf(format string, args ...any)
}

// Eventually waits until ok reports true, and fails if it never does.
func Eventually(t TB, what string, ok func() bool) {
	t.Helper()
	if !poll(ok) {
		t.Fatalf("waited %v in vain for: %s", patience, what)
	}
}

func poll(ok func() bool) bool {
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func check(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testrig: %v", err)
	}
}
