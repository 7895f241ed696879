package secretservice

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/godbus/dbus/v5"

	"cofre/internal/fault"
	"cofre/vault"
)

// KeePassXC hands over a cycle of references as if it were the password.
var reference = regexp.MustCompile(`(?i)\{REF:[TUPANI]@[TUPANIO]:`)

// Some versions of KeePassXC cannot lock while they show a dialog, not even
// when idle, so one that is left open must not leave the agent its access.
var errOverdue = fmt.Errorf("%w, and it may be unable to lock until then", vault.ErrUnanswered)

// A dialog asks the owner for access to one item.
type dialog struct {
	item dbus.ObjectPath
	due  time.Time // when its first caller gives up
	done chan struct{}
	err  error
}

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
	return p.askConsent(ctx, i)
}

// askConsent returns when it is worth reading the item again. There is one
// dialog at a time. It outlasts the callers who give up on it, because
// KeePassXC would go on showing a dismissed one, and ignore the answer.
func (p *provider) askConsent(ctx context.Context, i *item) error {
	p.mu.Lock()
	if p.dialog == nil {
		due, _ := ctx.Deadline()
		p.dialog = &dialog{item: i.path, due: due, done: make(chan struct{})}
		go p.show(i.access, p.dialog)
	}
	d := p.dialog
	p.mu.Unlock()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-i.access.Done():
		return nil
	case <-d.done:
	}
	if d.item != i.path {
		return nil
	}
	return d.err
}

func (p *provider) show(access context.Context, d *dialog) {
	allowed, err := p.prompt(access, "Unlock", d.item)
	if d.err = p.explain(access, err); err == nil && !allowed {
		d.err = vault.ErrRefused
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialog = nil
	close(d.done)
}

func (p *provider) dialogOverdue() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dialog != nil && time.Now().After(p.dialog.due)
}
