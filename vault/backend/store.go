package backend

import (
	"context"

	"cofre/internal/config"
	"cofre/internal/fault"
	"cofre/internal/paths"
	"cofre/internal/secret"
	"cofre/internal/sessionbus"
	"cofre/vault"
	"cofre/vault/kdbx"
	"cofre/vault/secretservice"
)

// ErrNoVault means that the default vault has not been made yet.
var ErrNoVault = fault.Locked.New("there is no vault yet", "make one with `cofre add NAME USER@HOST`, "+
	"name yours with `cofre use FILE`, or start KeePassXC with its Secret Service integration on")

// A Store is the vault as the owner's commands open it, in their own process.
type Store interface {
	// Open returns the vault for reading. If NeedsPassword, it asks for the master password.
	Open() (vault.Reader, error)
	NeedsPassword() bool
	// FindAsOwner returns a usable server, once the owner has typed a secret that no agent has.
	FindAsOwner(ctx context.Context, name string) (*vault.Entry, error)
	// Unlock opens the vault for the daemon. It calls start before the daemon is
	// needed, and send if the daemon must get the proof for vault.Vault.Unlock.
	Unlock(ctx context.Context, start func() error, send func(proof secret.Value) error) error
	// Lock locks what would stay unlocked if the daemon were stopped.
	Lock(ctx context.Context) error
	// Diagnose reports on the vault without opening it, and returns whether it is worth opening.
	Diagnose(ctx context.Context, report Report) bool
}

// An Editable is a Store that cofre can change.
type Editable interface {
	Edit() (vault.Editor, error)
	// EditToAdd is Edit for a new entry. If there is no vault, it makes one if create is set.
	EditToAdd(create bool) (vault.Editor, error)
}

// A Prompter talks to the owner.
type Prompter interface {
	Say(format string, args ...any)
	CanAsk() bool
	Secret(what string) (secret.Value, error)
	// NewSecret asks twice, and refuses an empty secret.
	NewSecret(what string) (secret.Value, error)
	// Retry asks again, a few times, while try says that the secret is wrong.
	Retry(what string, complaint error, try func(secret.Value) error) error
	// Confirm fails unless the owner agrees. For ConfirmHarmless, secrets on stdin count as agreement.
	Confirm(question string) error
	ConfirmHarmless(question string) error
}

// A Report takes the findings of `cofre doctor`. More continues a Fix.
type Report interface {
	OK(format string, args ...any)
	Note(format string, args ...any)
	Fail(format string, args ...any)
	Fix(format string, args ...any)
	More(text string)
}

// Options are those of a Store.
type Options struct {
	config.Config
	Paths  paths.Paths
	Bus    *sessionbus.Bus
	Prompt Prompter
	// Group is the one to expose. AllSecrets asks for the secrets outside it too.
	Group      string
	AllSecrets bool
	// DaemonUnlocked reports whether a daemon has the vault open.
	DaemonUnlocked func() bool
}

// NewStore returns the Store that the config chooses. It opens nothing yet.
func NewStore(o Options) Store {
	if isService(o.Choice) {
		return serviceStore{o, secretservice.New(o.Bus, serviceOptions(o.Choice, o.Paths))}
	}
	return fileStore{o, kdbx.Source{Path: o.Vault, KeyFile: o.KeyFile, Group: o.Group, AllSecrets: o.AllSecrets}}
}

// Catalog opens the store for reading, and returns its entries.
func Catalog(ctx context.Context, store Store) (*vault.Catalog, error) {
	opened, err := store.Open()
	if err != nil {
		return nil, err
	}
	return opened.Catalog(ctx)
}

// Find returns a usable entry of any kind, and the Editor that changes it, which is nil unless the store is Editable.
func Find(ctx context.Context, store Store, name string) (_ *vault.Entry, editor vault.Editor, err error) {
	var catalog *vault.Catalog
	if editable, ok := store.(Editable); !ok {
		catalog, err = Catalog(ctx, store)
	} else if editor, err = editable.Edit(); err == nil {
		catalog = editor.Catalog()
	}
	if err != nil {
		return nil, nil, err
	}
	entry, err := catalog.FindAny(name)
	return entry, editor, err
}
