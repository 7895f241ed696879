// Package kdbx reads and edits KeePass files. It returns only the exposed group. No error
// contains anything from inside the file. A save keeps all that the file held, or changes
// nothing.
package kdbx

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/internal/fault"
	"cofre/internal/secret"
)

// maxFileSize bounds a vault and a key file, which are read whole.
const maxFileSize = 256 << 20

// ErrWrongKey is also the error for a vault that needs a hardware key: nothing
// in the file tells the two apart.
var ErrWrongKey = error(&fault.Error{Err: errors.New("wrong master password or key file"), WrongSecret: true})

// A Source says where a vault is, and which part of it to expose.
type Source struct {
	Path, KeyFile string
	// Group is a group's name or the end of its path, such as work/servers; a
	// leading slash starts at the root. Empty leaves the choice to the vault.
	Group string
	// AllSecrets widens Vault.Secrets from that group to the whole vault, for the owner.
	AllSecrets bool
}

// failed prefixes err with the verb and the vault's path.
func (s Source) failed(verb string, err error) error {
	return fmt.Errorf("cannot %s %s: %w", verb, s.Path, err)
}

// open reads and decrypts the vault.
func (s Source) open(password secret.Value) (*database, []byte, error) {
	data, err := readFile(s.Path)
	if err != nil {
		return nil, nil, err
	}
	keys, err := s.keys(password)
	if err != nil {
		return nil, nil, err
	}
	db, err := decode(data, keys...)
	return db, data, err
}

// Check returns the errors of Open that can be found without the master password.
func Check(source Source) error {
	data, err := readFile(source.Path)
	_, keyErr := source.readKeyFile()
	if err := cmp.Or(err, checkHeader(data), keyErr); err != nil {
		return source.failed("use", err)
	}
	return nil
}

// A masterKey holds the hashed parts of a vault's key. A part that the vault
// does not use is empty.
type masterKey struct{ password, file secret.Value }

func (k masterKey) credentials() *kp.DBCredentials {
	return &kp.DBCredentials{Passphrase: []byte(k.password.Reveal()), Key: []byte(k.file.Reveal())}
}

// keys returns the candidate master keys, likeliest first. In KeePass, an empty password and
// no password are different keys.
func (s Source) keys(password secret.Value) ([]masterKey, error) {
	file, err := s.readKeyFile()
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(password.Reveal()))
	both := masterKey{secret.New(string(hash[:])), file}
	if password.Empty() {
		return []masterKey{{file: file}, both}, nil
	}
	return []masterKey{both}, nil
}

func (s Source) readKeyFile() (secret.Value, error) {
	if s.KeyFile == "" {
		return secret.Value{}, nil
	}
	data, err := readFile(s.KeyFile)
	if err != nil {
		// Not wrapped: fs.ErrNotExist tells a caller that there is no vault yet.
		return secret.Value{}, fmt.Errorf("cannot read its key file %s: %s", s.KeyFile, err.Error())
	}
	defer clear(data)
	key, err := kp.ParseKeyData(data)
	if err != nil || len(key) == 0 {
		return secret.Value{}, fmt.Errorf("its key file %s is damaged or of an unknown version; restore it from a copy", s.KeyFile)
	}
	return secret.New(string(key)), nil
}

// readFile reads a regular file of bounded size. Its errors leave out the path.
func readFile(path string) ([]byte, error) {
	// Without O_NONBLOCK, a named pipe at the path would hang the open.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, errors.New("it is a directory; name the file itself")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB, the most that cofre reads", maxFileSize>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
