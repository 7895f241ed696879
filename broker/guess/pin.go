package guess

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"cofre/internal/fault"
	"cofre/internal/secret"
	"cofre/vault"
)

// ErrWrongPIN is the answer to an approval that is not the owner's.
var ErrWrongPIN = error(&fault.Error{Kind: fault.Refused, WrongSecret: true, Err: errors.New(
	"wrong PIN (it is set by `cofre set cofre pin`; until then, in a vault file that has one, it is the master password)")})

// ErrNoPIN is that of a Secret Service with no defaults entry.
var ErrNoPIN = fault.Refused.Errorf("this vault has no PIN, so only the dialog can approve; " +
	"to set one, add an entry named cofre to the exposed group, with the PIN as its password")

// PINs are the passwords of the defaults entries, as digests, so that
// comparing takes no longer for a better guess.
type PINs [][sha256.Size]byte

// ReadPINs returns those of the database with that access or, given nil, of all.
func ReadPINs(ctx, access context.Context, catalog *vault.Catalog) (pins PINs, err error) {
	for _, entry := range catalog.All() {
		if vault.IsDefaults(entry.Title) && (access == nil || entry.Access == access) {
			stored, err := entry.Credential(ctx)
			if err != nil {
				return nil, err
			}
			if !stored.Password.Empty() {
				pins = append(pins, sha256.Sum256([]byte(stored.Password.Reveal())))
			}
		}
	}
	return pins, nil
}

// Match reports whether typed is one of them.
func (p PINs) Match(typed secret.Value) bool {
	return slices.Contains(p, sha256.Sum256([]byte(typed.Reveal())))
}
