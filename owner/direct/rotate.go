package direct

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cofre/broker/dial"
	"cofre/internal/fault"
	"cofre/internal/instance"
	"cofre/internal/printable"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/kdbx"
)

// ErrAgentKey means that an entry logs in with a key that the vault does not hold.
var ErrAgentKey = errors.New("it logs in with a key from ssh-agent, which cofre cannot replace")

// A Rotation replaces the password or the attached key of an entry, on its
// server and in the vault. A secret is saved before the server gets it, and the
// old one is given up only once the new one has logged in. So wherever it is
// cut short, the vault can log in, and another Rotation finishes it.
type Rotation struct {
	// OfKey tells that it is the key, and Resumed that an earlier one was cut short.
	OfKey, Resumed bool
	// Entries are those that get the new secret, the named one first. Run may find more.
	Entries []*vault.Entry
	// After Run, Sharing names the entries that still hold the old secret. Those
	// in Unreached did not answer, and so may be for the same account.
	Sharing   []string
	Unreached []*vault.Entry
	// OnUnknownHost is told of a host key that nothing vouches for.
	OnUnknownHost func(fingerprint string)

	client  Client
	file    *kdbx.File
	stored  vault.Credential
	hostKey string // of the entry's server, once it has been reached
	// unfinished is set while the vault holds part of a rotation.
	unfinished bool
}

// NewRotation finds out what rotating an entry of file comes to. It changes nothing.
func (c Client) NewRotation(ctx context.Context, file *kdbx.File, entry *vault.Entry) (*Rotation, error) {
	stored, ways, err := loginOf(ctx, entry)
	if err != nil {
		return nil, err
	}
	r := &Rotation{OfKey: !ways.Key.Empty(), Entries: []*vault.Entry{entry}, client: c, file: file, stored: stored}
	for _, other := range r.others() {
		if theirs, ways, _ := loginOf(ctx, other); sameAccount(other, entry) && r.isKind(ways) && (!r.OfKey || sameKey(stored, theirs)) {
			r.Entries = append(r.Entries, other)
		}
	}
	switch {
	case ways.Agent:
		err = ErrAgentKey
	case r.OfKey:
		r.Resumed = !stored.Rotation.NewKey.Empty() || !stored.Rotation.OldKey.Empty()
		err = sshexec.CheckKey(stored.Key, stored.Password)
	default:
		r.Resumed = !stored.Rotation.NewPassword.Empty()
		err = r.checkOtherUses(ctx)
	}
	r.unfinished = r.Resumed
	return r, err
}

// Secret says what is rotated.
func (r *Rotation) Secret() string {
	if r.OfKey {
		return "key"
	}
	return "password"
}

// Run rotates, and saves the vault as it goes.
func (r *Rotation) Run(ctx context.Context) error {
	turn, err := instance.Take(r.client.paths, "rotation.lock")
	if errors.Is(err, instance.ErrTaken) {
		return errors.New("nothing was changed, since another `cofre rotate` is under way")
	} else if err != nil {
		return err
	}
	defer turn.Close()

	entry, rotate := r.Entries[0], r.password
	if r.OfKey {
		rotate = r.key
	}
	_, err = r.client.record(entry, "rotate", "(the owner's rotation of the "+r.Secret()+")", func() (sshexec.Exit, error) {
		if err := rotate(ctx); err != nil {
			return sshexec.Exit{}, fault.WithHint(fault.Connection.Default(fmt.Errorf("%s: %w", entry.Name, err)), fault.Hint(r.sequel(err)))
		}
		return sshexec.Exit{}, nil
	})
	return err
}

// sequel says how a failure has left things, and what to do.
func (r *Rotation) sequel(err error) string {
	entry := r.Entries[0]
	name := printable.ShellWord(entry.Name)
	_, byPasswd := errors.AsType[sshexec.PasswdError](err)
	switch {
	case r.unfinished:
		return r.sequelOfUnfinished("run `cofre rotate " + name + "` again to finish")
	case byPasswd:
		return fmt.Sprintf("nothing was changed; set a password on the server yourself (root can, with `passwd %s`), then run `cofre set %s password`",
			printable.ShellWord(entry.Address.User), name)
	}
	return fault.Message(dial.WithAdvice(entry, errors.New("nothing was changed")))
}

func (r *Rotation) sequelOfUnfinished(finish string) string {
	switch rescue, err := r.file.Rescue(); {
	case err != nil:
		return fmt.Sprintf("another program has replaced the vault, and no copy with the new %s could be kept: %v", r.Secret(), err)
	case rescue != "":
		return fmt.Sprintf("another program has replaced the vault, so the one with the new %s is kept as %s: "+
			"put that in its place, redo the other program's change, and %s", r.Secret(), rescue, finish)
	}
	return fmt.Sprintf("the vault holds both the old %s and the new, so %s", r.Secret(), finish)
}

func loginOf(ctx context.Context, entry *vault.Entry) (vault.Credential, sshexec.Credential, error) {
	stored, err := entry.Credential(ctx)
	if err != nil {
		return vault.Credential{}, sshexec.Credential{}, err
	}
	ways, err := dial.Ways(entry.Settings, stored)
	return stored, ways, err
}

// isKind reports whether a login is by the kind of secret that is rotated.
func (r *Rotation) isKind(ways sshexec.Credential) bool {
	return r.OfKey && !ways.Key.Empty() || !r.OfKey && !ways.Password.Empty()
}

// sameAccount compares the whole route. One of the two must be usable, and so have no circle in it.
func sameAccount(a, b *vault.Entry) bool {
	for a != nil && b != nil && a.Address == b.Address {
		a, b = a.Jump, b.Jump
	}
	return a == nil && b == nil
}

// others returns the entries that are not yet among r.Entries.
func (r *Rotation) others() []*vault.Entry {
	ids := idsOf(r.Entries)
	return slices.DeleteFunc(r.file.Catalog().All(), func(e *vault.Entry) bool { return slices.Contains(ids, e.ID) })
}

// othersWith returns those of them whose credential passes the test.
func (r *Rotation) othersWith(ctx context.Context, test func(vault.Credential) bool) []*vault.Entry {
	return slices.DeleteFunc(r.others(), func(other *vault.Entry) bool {
		theirs, err := other.Credential(ctx)
		return err != nil || !test(theirs)
	})
}

func idsOf(entries []*vault.Entry) (ids []string) {
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

func withCredential(target sshexec.Target, credential sshexec.Credential) sshexec.Target {
	target.Credential = func(context.Context) (sshexec.Credential, error) { return credential, nil }
	target.OnLogin = func(login sshexec.Login) error {
		if login.NoAuth {
			return errors.New("the server lets this account in with no password or key, so a new one cannot be proved")
		}
		return nil
	}
	return target
}

// target is the entry's server, with that one way in. All logins go to the host key that the first one saw.
func (r *Rotation) target(credential sshexec.Credential) sshexec.Target {
	target := withCredential(r.client.target(r.Entries[0]), credential)
	if r.hostKey != "" {
		target.HostKeys = []string{r.hostKey}
	}
	return target
}

// try logs in on a fresh connection.
func (r *Rotation) try(ctx context.Context, credential sshexec.Credential) error {
	login, err := r.client.logins.Try(ctx, r.target(credential))
	if err != nil {
		return err
	}
	if r.hostKey = login.HostKey; login.NewHost {
		r.OnUnknownHost(login.HostKey)
	}
	return nil
}

// note saves how far the rotation of those entries has come.
func (r *Rotation) note(entries []*vault.Entry, state vault.Rotation) error {
	return r.save(state.Unfinished(), func() error { return r.file.SetRotation(idsOf(entries), state) })
}

// save edits the vault. Once the server may have a new secret, another writer must not make it lose that.
func (r *Rotation) save(unfinished bool, edit func() error) error {
	var err error
	if r.unfinished {
		err = r.file.Insist(edit)
	} else if err = edit(); err == nil {
		err = r.file.Save()
	}
	if err != nil {
		return fault.Failed.Wrap(err)
	}
	r.unfinished = unfinished
	return nil
}
