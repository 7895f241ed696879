package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/internal/secret"
	"cofre/vault"
	"cofre/vault/backend"
)

// A Kind is a kind of entry that can be added, such as a Server.
type Kind interface {
	// draft checks all that can be checked before the owner types a secret.
	draft(name string) (vault.NewEntry, error)
	// byHand returns the error that tells how to add the entry in KeePassXC.
	byHand(vault.NewEntry) error
	// askSecret returns the entry's password, which may be empty.
	askSecret(backend.Prompter, vault.NewEntry) (secret.Value, error)
	// verify tries the entry that the editor now holds, may add to it, and says what it found.
	verify(ctx context.Context, s Session, editor vault.Editor, name string) (result string, err error)
}

// CheckName refuses a name that a new entry cannot have.
func CheckName(name string) error {
	switch {
	case name == "" || strings.HasPrefix(name, "-") || printable.Line(name) != name || len(name) > vault.MaxName:
		return errors.New("a name must be plain text on one line, and cannot start with -")
	case vault.IsDefaults(name):
		return fmt.Errorf("the name %q is kept for the entry that holds the defaults", name)
	}
	return nil
}

// Add saves a new entry once it has been verified. It makes the default vault if there is none.
func (s Session) Add(ctx context.Context, name string, kind Kind) error {
	draft, err := kind.draft(name)
	if err := cmp.Or(CheckName(name), err); err != nil {
		return fault.Usage.Wrap(err)
	}
	editable, ok := s.Store.(backend.Editable)
	if !ok {
		return kind.byHand(draft)
	}
	editor, err := editable.EditToAdd(true)
	if err != nil {
		return err
	}
	if editor.Catalog().Taken(name) {
		return fault.NoEntry.New(fmt.Sprintf("there is already an entry named %q", name),
			fault.Hintf("choose another name, or run `cofre remove %s` first", printable.ShellWord(name)))
	}
	if draft.Password, err = kind.askSecret(s.Prompt, draft); err != nil {
		return err
	}
	if err := editor.Add(draft); err != nil {
		return err
	}
	result, err := kind.verify(ctx, s, editor, name)
	if err != nil {
		return err
	}
	if err := editor.Save(); err != nil {
		return err
	}
	s.Prompt.Say("added %q: %s", name, result)
	return nil
}
