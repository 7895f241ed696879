package broker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"cofre/broker/approval"
	"cofre/broker/gate"
	"cofre/internal/printable"
	"cofre/vault"
)

const (
	lockedNoticeInterval = time.Minute
	// maxNotified is the longest command that a notification shows, since desktops cut the rest.
	maxNotified = 120
)

// notifyIfLocked tells the owner that a request failed because the vault is locked.
func (b *Broker) notifyIfLocked(result gate.Result) gate.Result {
	var remedy string
	switch err := result.Err; {
	case errors.Is(err, vault.ErrUnanswered):
		remedy = "Answer the password manager's dialog."
	case errors.Is(err, vault.ErrUnavailable):
		remedy = "The vault is out of reach; to see why, run: cofre doctor"
	case errors.Is(err, vault.ErrLocked):
		remedy = "The vault is locked; to unlock it, run: cofre unlock"
	default:
		return result
	}
	b.lockedNotices.Do(func() { b.tasks.Go(func() { b.bus.Notify("A program needs cofre's vault", remedy) }) })
	return result
}

func (b *Broker) announce(request approval.Request) {
	command := printable.Command(request.Command)
	if len(command) > maxNotified {
		command = fmt.Sprintf("a command of %d bytes", len(request.Command))
	}
	b.bus.Notify("A request waits for your approval",
		fmt.Sprintf("On %s: %s\nTo answer, run: cofre approve %s", printable.Line(strings.Join(request.Entries(), ", ")), command, request.ID))
}
