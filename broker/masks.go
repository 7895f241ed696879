package broker

import (
	"context"
	"sync"
	"sync/atomic"

	"cofre/mask"
	"cofre/vault"
)

// masks holds what to hide, which is made again only when the vault changes.
type masks struct {
	key   mask.Key
	bare  *mask.Set // with no vault values, for while it is locked
	locks atomic.Int64

	mu      sync.Mutex
	secrets *vault.Secrets
	set     *mask.Set
}

func newMasks() *masks { return &masks{key: mask.NewKey(), bare: mask.NewSet(nil, nil)} }

// maskerFor returns the one for an entry, which may be nil. With an error, it
// still knows the shapes of secrets.
func (b *Broker) maskerFor(ctx context.Context, entry *vault.Entry) (mask.Masker, error) {
	m := mask.Masker{Set: b.masks.bare, Key: b.masks.key}
	if entry != nil {
		m.Key, m.VaultOnly = m.Key.For(entry.ID), entry.Settings.MaskVaultOnly
	}
	source, err := b.source(ctx)
	if err != nil {
		return m, err
	}
	locks := b.masks.locks.Load()
	secrets, err := source.Secrets(ctx)
	if err == nil {
		m.Set = b.masks.of(secrets, locks)
	}
	return m, err
}

// of keeps the Set for the next command, unless a lock has come since the secrets were asked for.
func (m *masks) of(secrets *vault.Secrets, locks int64) *mask.Set {
	m.mu.Lock()
	defer m.mu.Unlock()
	if secrets == m.secrets {
		return m.set
	}
	set := mask.NewSet(vault.Values(secrets.Strong), vault.Values(secrets.Weak))
	if locks == m.locks.Load() {
		m.secrets, m.set = secrets, set
	}
	return set
}

func (m *masks) forget() {
	m.locks.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secrets, m.set = nil, nil
}
