package gate

import (
	"context"
	"sync"
	"sync/atomic"

	"cofre/mask"
	"cofre/vault"
)

// A maskCache keeps the set of values to mask, which is costly to build, until the vault changes or locks.
type maskCache struct {
	key   mask.Key
	empty *mask.Set // with no vault values, for while the vault is locked
	locks atomic.Int64

	mu      sync.Mutex
	secrets *vault.Secrets
	set     *mask.Set
}

func newMaskCache() *maskCache { return &maskCache{key: mask.NewKey(), empty: mask.NewSet(nil, nil)} }

// Masker returns the masker for an entry's output. The entry may be nil. With
// an error, the masker knows no vault values, but still knows the shapes of secrets.
func (g *Gate) Masker(ctx context.Context, entry *vault.Entry) (mask.Masker, error) {
	m := mask.Masker{Set: g.masks.empty, Key: g.masks.key}
	if entry != nil {
		m.Key, m.VaultOnly = m.Key.For(entry.ID), entry.Settings.Rules.MaskVaultOnly
	}
	locks := g.masks.locks.Load()
	secrets, err := g.vault.Secrets(ctx)
	if err == nil {
		m.Set = g.masks.setOf(secrets, locks)
	}
	return m, err
}

// setOf keeps the set for the next request, unless the vault has locked since locks was read.
func (c *maskCache) setOf(secrets *vault.Secrets, locks int64) *mask.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	if secrets == c.secrets {
		return c.set
	}
	set := mask.NewSet(vault.Values(secrets.Strong), vault.Values(secrets.Weak))
	if locks == c.locks.Load() {
		c.secrets, c.set = secrets, set
	}
	return set
}

// ForgetSecrets drops the gate's copy of the vault's values. It is called after each lock.
func (g *Gate) ForgetSecrets() {
	g.masks.locks.Add(1)
	g.masks.mu.Lock()
	defer g.masks.mu.Unlock()
	g.masks.secrets, g.masks.set = nil, nil
}
