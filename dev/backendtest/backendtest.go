// Package backendtest gives unit tests a vault file, and an owner to open it.
package backendtest

import (
	"errors"
	"path/filepath"
	"testing"

	"cofre/internal/paths"
	"cofre/internal/secret"
	"cofre/vault/backend"
	"cofre/vault/kdbx/kdbxtest"
)

const password = "what the owner types"

// An Owner types one password at every prompt, and agrees only to what is harmless.
type Owner struct{ backend.Prompter }

// Say implements backend.Prompter.
func (Owner) Say(string, ...any) {}

// CanAsk implements backend.Prompter.
func (Owner) CanAsk() bool { return true }

// Secret implements backend.Prompter.
func (Owner) Secret(string) (secret.Value, error) { return secret.New(password), nil }

// NewSecret implements backend.Prompter.
func (Owner) NewSecret(string) (secret.Value, error) { return secret.New(password), nil }

// Retry implements backend.Prompter.
func (Owner) Retry(_ string, _ error, try func(secret.Value) error) error {
	return try(secret.New(password))
}

// Confirm implements backend.Prompter.
func (Owner) Confirm(string) error { return errors.New("nothing was changed") }

// ConfirmHarmless implements backend.Prompter.
func (Owner) ConfirmHarmless(string) error { return nil }

// Store returns a new vault file with these entries.
func Store(t *testing.T, entries ...kdbxtest.Entry) backend.Store {
	dir := t.TempDir()
	options := backend.Options{Paths: paths.Paths{Config: filepath.Join(dir, "config.toml")}, Prompt: Owner{}}
	options.Vault = filepath.Join(dir, "vault.kdbx")
	if err := kdbxtest.Write(options.Vault, kdbxtest.Vault{Password: password, Entries: entries}); err != nil {
		t.Fatal(err)
	}
	return backend.NewStore(options)
}
