package secretservice

import (
	"context"
	"regexp"

	"cofre/internal/fault"
	"cofre/vault"
)

// KeePassXC hands over a cycle of references as if it were the password.
var reference = regexp.MustCompile(`(?i)\{REF:[TUPANI]@[TUPANIO]:`)

// credential reads an item's password, asking the owner first if the provider wants that.
func (v *Vault) credential(ctx context.Context, p *provider, i *item) (vault.Credential, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, v.options.ConsentTimeout, vault.ErrUnanswered)
	defer cancel()
	for i.access.Err() == nil {
		password, ok := v.known(i)
		switch {
		case ok && reference.MatchString(password.Reveal()):
			return vault.Credential{}, fault.NoEntry.New("its password is a reference that goes round in a circle")
		case ok:
			return vault.Credential{Password: password, KeyPlace: vault.KeyUnknown}, nil
		}
		if err := v.obtain(ctx, p, i); err != nil && i.access.Err() == nil {
			return vault.Credential{}, err
		}
	}
	return vault.Credential{}, context.Cause(i.access)
}

// obtain takes one step towards knowing an item's password.
func (v *Vault) obtain(ctx context.Context, p *provider, i *item) error {
	err := v.readPasswords(ctx, p, i)
	if err == nil && i.needsConsent {
		v.changed() // the owner may have allowed every entry
	}
	if !isLocked(err) && !isGone(err) {
		return p.explain(ctx, err)
	}
	// Asking for an item of a locked database would raise the unlock dialog.
	if err := v.checkLocks(ctx, p); err != nil || i.access.Err() != nil {
		return p.explain(ctx, err)
	}
	if isGone(err) {
		return fault.NoEntry.New("it has just been removed")
	}
	return v.askConsent(ctx, p, i)
}
