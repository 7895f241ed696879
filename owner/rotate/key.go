package rotate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"

	"cofre/internal/fault"
	"cofre/internal/secret"
	"cofre/sshexec"
	"cofre/sshexec/files"
	"cofre/vault"
)

var (
	errKeyUnlisted = errors.New("its key is not in ~/.ssh/authorized_keys, so the server keeps it where cofre cannot replace it")
	errOldKeyWorks = errors.New("the old key is out of ~/.ssh/authorized_keys, but still logs in: remove it wherever else the server lists it")
)

// A keyPair is a key that is known to parse.
type keyPair struct {
	sshexec.Credential
	public ssh.PublicKey
}

func pairOf(key, passphrase secret.Value) (keyPair, error) {
	public, err := sshexec.PublicKey(key, passphrase)
	return keyPair{sshexec.Credential{Key: key, Passphrase: passphrase}, public}, err
}

func (k keyPair) heldBy(c vault.Credential) bool {
	theirs, err := pairOf(c.Key, c.Password)
	return err == nil && ssh.FingerprintSHA256(theirs.public) == ssh.FingerprintSHA256(k.public)
}

func sameKey(a, b vault.Credential) bool {
	pair, err := pairOf(a.Key, a.Password)
	return err == nil && pair.heldBy(b)
}

// checkNoCertificate refuses a key that would go on logging in by its certificate.
func checkNoCertificate(ctx context.Context, entries []*vault.Entry) error {
	for _, entry := range entries {
		if stored, _ := entry.Credential(ctx); stored.Certificate != "" {
			return fault.Failed.New(fmt.Sprintf("the key of %q has a certificate, with which it would still log in", entry.Name),
				"have the certificate authority revoke it; then, in KeePassXC, attach a new key and certificate, or remove the certificate and rotate")
		}
	}
	return nil
}

func (r *Rotation) key(ctx context.Context) error {
	ctx, closePools := context.WithCancel(ctx)
	defer closePools()
	r.pools = make(map[string]*sshexec.Pool)
	state := r.stored.Rotation
	oldKey, freshKey := r.stored.Key, state.NewKey
	if !state.OldKey.Empty() {
		oldKey, freshKey = state.OldKey, r.stored.Key
	}
	old, err := pairOf(oldKey, r.stored.Password)
	if err != nil {
		return err
	}
	var hops []*vault.Entry
	if state.OldKey.Empty() { // or an earlier run has checked them
		hops, err = r.hopsUsing(ctx, old)
	}
	switch {
	case err != nil:
		return err
	case freshKey.Empty() && len(hops) > 0: // they may take no other type of key
		freshKey = sshexec.NewKeyLike(old.public)
	case freshKey.Empty():
		freshKey = sshexec.NewKey()
	}
	fresh, err := pairOf(freshKey, r.stored.Password)
	if err != nil {
		return err
	}
	if state.OldKey.Empty() {
		if err := r.installKey(ctx, old, fresh); err != nil {
			return err
		}
	}
	// The old key stays on the server until the search has ended, and every jump host has answered: one may share the home folder.
	candidates := slices.DeleteFunc(r.candidates(ctx), func(e *vault.Entry) bool { return r.isFixedHop(ctx, e) })
	aliases, unreached := r.tryEach(ctx, candidates, fresh.Credential)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if state.OldKey.Empty() {
		hops = slices.DeleteFunc(hops, func(hop *vault.Entry) bool { return isAmong(hop, aliases) })
		if err := cmp.Or(checkNoCertificate(ctx, aliases), r.checkHops(ctx, hops, old, fresh)); err != nil {
			return r.withdrawKey(ctx, old, fresh, err)
		}
	}
	if i := slices.IndexFunc(unreached, r.isHop); i >= 0 {
		return fmt.Errorf("cannot tell whether its jump host %q takes the new key", unreached[i].Name)
	}
	r.Entries, r.Unreached = append(r.Entries, aliases...), unreached
	lacking := slices.DeleteFunc(slices.Clone(r.Entries), func(e *vault.Entry) bool {
		stored, _ := e.Credential(ctx)
		return fresh.heldBy(stored)
	})
	if len(lacking) > 0 {
		if err := r.save(true, func() error { return r.editor.RotateKey(idsOf(lacking), fresh.Key) }); err != nil {
			return err
		}
	}
	return r.removeOldKey(ctx, old, fresh)
}

// hopsUsing returns the entry's jump hosts that log in with key.
func (r *Rotation) hopsUsing(ctx context.Context, key keyPair) (hops []*vault.Entry, _ error) {
	for _, hop := range r.Entries[0].Uses(false)[1:] {
		stored, methods, _ := loginOf(ctx, hop)
		uses := r.isKind(methods) && key.heldBy(stored)
		if methods.Agent || uses && methods.KeyAndPassword { // only a login tells which key it needs, if any
			login, err := r.client.Login(ctx, hop)
			if err != nil {
				return nil, fmt.Errorf("at its jump host %q: %w", hop.Name, err)
			}
			uses = login.Key == ssh.FingerprintSHA256(key.public)
		}
		if uses {
			hops = append(hops, hop)
		}
	}
	return hops, nil
}

// isFixedHop reports whether e is a jump host whose key this rotation cannot replace.
func (r *Rotation) isFixedHop(ctx context.Context, e *vault.Entry) bool {
	_, methods, _ := loginOf(ctx, e)
	return r.isHop(e) && (e.Address.User != r.Entries[0].Address.User || methods.Agent || methods.KeyAndPassword)
}

// checkHops refuses to take the old key from a jump host that would not get the fresh one. The fresh key is on
// the server by now. So if both keys have one type, a jump host takes it exactly if it reads the same authorized_keys.
func (r *Rotation) checkHops(ctx context.Context, hops []*vault.Entry, old, fresh keyPair) error {
	for _, hop := range hops {
		if fresh.public.Type() != old.public.Type() {
			return fault.Failed.New(fmt.Sprintf("its jump host %q logs in with the same key, and may not take a new key of another type", hop.Name),
				"rotate again, or first give that entry a key of its own")
		}
		if !r.isFixedHop(ctx, hop) {
			continue
		}
		switch err := r.tryKeyAt(ctx, hop, fresh.Credential); r.outcomeOf(err) {
		case accepted:
			return fault.Failed.New(fmt.Sprintf("its jump host %q logs in with the same key and authorized_keys, and cofre cannot replace the key there", hop.Name),
				"first give that entry a key of its own")
		case unknown:
			return fmt.Errorf("at its jump host %q: %w", hop.Name, err)
		case refused: // it has another authorized_keys
		}
	}
	return nil
}

// tryKeyAt tries a key at another entry. It adds that entry's password if the entry uses both, and the server wants more than the key.
func (r *Rotation) tryKeyAt(ctx context.Context, entry *vault.Entry, key sshexec.Credential) error {
	_, err := r.client.Logins.Try(ctx, r.targetOf(entry, key))
	wantsMore := errors.Is(err, sshexec.ErrKeyAndPassword) || errors.Is(err, sshexec.ErrOtherLogin)
	_, methods, _ := loginOf(ctx, entry)
	if !wantsMore || !methods.KeyAndPassword {
		return err
	}
	key.Password, key.Pending, key.KeyAndPassword = methods.Password, methods.Pending, true
	login, err := r.client.Logins.Try(ctx, r.targetOf(entry, key))
	if err == nil && login.Key == "" { // the password alone logged in
		return sshexec.ErrKeyRefused
	}
	return err
}

// installKey has the server take the fresh key, or leaves it as it was.
func (r *Rotation) installKey(ctx context.Context, old, fresh keyPair) error {
	if r.Resumed && r.try(ctx, fresh.Credential) == nil {
		return nil
	}
	if err := r.try(ctx, old.Credential); err != nil {
		return err
	}
	var listed bool
	err := r.editKeys(ctx, old, func(keys sshexec.AuthorizedKeys) sshexec.AuthorizedKeys {
		listed = listed || keys.Lists(old.public)
		return keys
	})
	switch {
	case err != nil:
		return fmt.Errorf("cannot read its authorized_keys (a forced command, if the key has one, has run instead): %w", err)
	case !listed:
		return errKeyUnlisted
	}
	if err := r.saveProgress(r.Entries, vault.Rotation{NewKey: fresh.Key}); err != nil {
		return err
	}

	err = r.editKeys(ctx, old, func(keys sshexec.AuthorizedKeys) sshexec.AuthorizedKeys { return keys.Beside(old.public, fresh.public) })
	if err == nil {
		if err = r.poolOf(ctx, fresh).Connect(ctx); err == nil {
			return nil
		}
		err = fmt.Errorf("a login with the new key (%s) failed: %w", fresh.public.Type(), err)
	}
	return r.withdrawKey(ctx, old, fresh, err)
}

// withdrawKey undoes installKey, if the server can be reached, and returns cause.
func (r *Rotation) withdrawKey(ctx context.Context, old, fresh keyPair, cause error) error {
	if r.editKeys(ctx, old, without(fresh)) != nil {
		return cause
	}
	return cmp.Or(r.saveProgress(r.Entries, vault.Rotation{}), cause)
}

// removeOldKey takes the old key off the server, and makes sure that it no longer logs in.
func (r *Rotation) removeOldKey(ctx context.Context, old, fresh keyPair) error {
	if err := r.editKeys(ctx, fresh, without(old)); err != nil {
		return err
	}
	if err := r.try(ctx, old.Credential); r.outcomeOf(err) != refused {
		return cmp.Or(err, errOldKeyWorks)
	}
	// Add the aliases that an interrupted run has already given the new key.
	r.Entries = append(r.Entries, r.othersWith(ctx, func(c vault.Credential) bool { return !c.Rotation.OldKey.Empty() && fresh.heldBy(c) })...)
	byAgent := idsOf(slices.DeleteFunc(r.others(), func(e *vault.Entry) bool { return e.Settings.AgentKey != ssh.FingerprintSHA256(old.public) }))
	r.Sharing = r.editor.Holders(func(id string, c vault.Credential) bool { return old.heldBy(c) || slices.Contains(byAgent, id) })
	// Save the whole result again, in case another program has put an older vault back.
	return r.save(false, func() error {
		return cmp.Or(r.editor.RotateKey(idsOf(r.Entries), fresh.Key), r.editor.SetRotation(idsOf(r.Entries), vault.Rotation{}))
	})
}

func without(key keyPair) func(sshexec.AuthorizedKeys) sshexec.AuthorizedKeys {
	return func(keys sshexec.AuthorizedKeys) sshexec.AuthorizedKeys { return keys.Without(key.public) }
}

// poolOf returns the one pool that logs in with key, since a firewall may count logins. It closes when ctx ends.
func (r *Rotation) poolOf(ctx context.Context, key keyPair) *sshexec.Pool {
	fingerprint := ssh.FingerprintSHA256(key.public)
	if r.pools[fingerprint] == nil {
		r.pools[fingerprint] = r.client.Logins.NewPool(ctx, r.target(key.Credential))
	}
	return r.pools[fingerprint]
}

// editKeys logs in with key, and edits the files that OpenSSH reads by default.
func (r *Rotation) editKeys(ctx context.Context, key keyPair, change func(sshexec.AuthorizedKeys) sshexec.AuthorizedKeys) error {
	pool := r.poolOf(ctx, key)
	for _, file := range []string{".ssh/authorized_keys", ".ssh/authorized_keys2"} {
		edit := func(content []byte) []byte { return change(content) }
		if err := (files.Server{Run: pool.Run}).Edit(ctx, file, edit, func() { r.LostAttributes = true }); errors.Is(err, files.ErrOwner) {
			return fault.WithHint(err, "give it to the account's own user and group, with chown")
		} else if err != nil {
			return err
		}
	}
	return nil
}
