package testrig

import (
	"fmt"
	"slices"
	"strings"
)

// Window titles, as regular expressions.
const (
	accessDialog = "Access Request$"
	unlockDialog = "^Unlock Database"
	trashDialog  = "^Move group to recycle bin"
	mainTitle    = " - KeePassXC$"
)

// AccessDialogs counts the access confirmations that are showing.
func (k *KeePassXC) AccessDialogs() int { return len(k.screen().windows(accessDialog)) }

// UnlockDialogs counts the unlock dialogs that are showing.
func (k *KeePassXC) UnlockDialogs() int { return len(k.screen().windows(unlockDialog)) }

// Allow waits for the access confirmation, and answers "Allow Selected" with
// "Remember" ticked.
func (k *KeePassXC) Allow() { k.screen().answer(accessDialog, "Return") }

// Untick waits for the access confirmation, and clicks the first n entries of
// its list, whose order is arbitrary.
func (k *KeePassXC) Untick(n int) {
	// In pixels. The first row is measured from the bottom, since a warning may stand above the list.
	const firstRow, rowHeight = 205, 32
	screen := k.screen()
	window := screen.send(accessDialog)
	geometry, err := screen.xdotool("getwindowgeometry", "--shell", window)
	check(k.t, err)
	_, rest, _ := strings.Cut(geometry, "HEIGHT=")
	var height int
	_, err = fmt.Sscan(rest, &height)
	check(k.t, err)
	for row := range n {
		screen.send(accessDialog, "mousemove", "--window", window, "100", fmt.Sprint(height-firstRow+row*rowHeight), "click", "1")
	}
}

// Deny waits for the access confirmation, and closes it. That refuses this one
// request: the dialog has no button that denies a single entry.
func (k *KeePassXC) Deny() { k.screen().answer(accessDialog, "Escape") }

// DenyAll waits for the access confirmation, and answers "Deny All & Future".
func (k *KeePassXC) DenyAll() { k.screen().answer(accessDialog, "Tab", "Tab", "Tab", "space") }

// TypeMasterPassword waits for the unlock dialog, and unlocks with it.
func (k *KeePassXC) TypeMasterPassword() {
	k.screen().send(unlockDialog, "type", "--", k.password)
	k.screen().answer(unlockDialog, "Return")
}

// CancelUnlock waits for the unlock dialog, and closes it.
func (k *KeePassXC) CancelUnlock() { k.screen().answer(unlockDialog, "Escape") }

// TrashGroup moves a group of the database in front to the recycle bin. It is
// picked by its row in the fully expanded tree, where the root is row 0.
func (k *KeePassXC) TrashGroup(row int) {
	screen := k.screen()
	screen.send(mainTitle, slices.Concat(
		[]string{"key", "F1", "Home", "asterisk"}, slices.Repeat([]string{"Down"}, row), []string{"alt+g", "d"})...)
	screen.answer(trashDialog, "Tab", "space")
}

func (k *KeePassXC) screen() *display {
	k.t.Helper()
	if k.display == nil {
		k.t.Fatalf("testrig: this KeePassXC was started without a Display")
	}
	return k.display
}
