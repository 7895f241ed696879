package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cofre/broker/dial"
	"cofre/internal/fault"
	"cofre/vault"
	"cofre/vault/backend"
)

// Trust pins the host key that an entry's server shows now.
func (s Session) Trust(ctx context.Context, name string) error {
	entry, editor, err := backend.Find(ctx, s.Store, name)
	if err != nil {
		return err
	}
	key, err := s.Servers.HostKey(ctx, entry)
	if err != nil {
		return fault.Connection.Errorf("%s: %w", entry.Address, dial.WithAdvice(entry, err))
	}
	shown, pinned := key.Fingerprint, entry.Settings.HostKeys
	if slices.Contains(pinned, shown) {
		s.Prompt.Say("%q already pins the host key that it shows, %s", entry.Name, shown)
		return nil
	}
	if len(pinned) > 0 {
		s.Prompt.Say("%q was pinned to %s", entry.Name, strings.Join(pinned, ", "))
	} else if key.Changed {
		s.Prompt.Say("known_hosts has another key for %q", entry.Name)
	}
	s.Prompt.Say("%s now shows %s", entry.Address.HostPort(), shown)
	pin := vault.Attribute{Name: vault.AttrHostKey, Value: shown}
	if editor == nil {
		return setByHand(entry.Name, pin)
	}
	confirm := s.Prompt.ConfirmHarmless // a login would accept this key too
	if key.Changed {
		confirm = s.Prompt.Confirm
	}
	if err := confirm("Trust it?"); err != nil {
		return fmt.Errorf("not trusted: %w", err)
	}
	if err := editor.SetAttribute(entry.ID, pin); err != nil {
		return err
	}
	if err := editor.Save(); err != nil {
		return err
	}
	s.Prompt.Say("%q now pins that key", entry.Name)
	return nil
}
