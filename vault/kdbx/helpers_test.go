package kdbx

import (
	"bytes"
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"

	"cofre/internal/secret"
	"cofre/vault"
	"cofre/vault/kdbx/kdbxtest"
)

const (
	masterText = "open sesame"
	// canary is in every secret that must stay out of errors and public fields.
	canary = "CANARY"

	opensshKey = "-----BEGIN OPENSSH PRIVATE KEY-----\nCANARY\n-----END OPENSSH PRIVATE KEY-----\n"
)

type (
	spec  = kdbxtest.Vault
	entry = kdbxtest.Entry
	attrs = map[string]string
	files = map[string][]byte
)

func master() secret.Value { return secret.New(masterText) }

func server(title, password string) entry {
	return entry{Title: title, URL: "deploy@" + title + ".example", Password: password}
}

func inGroup(group string, e entry) entry {
	e.Group = group
	return e
}

func newServer(title string) vault.NewEntry {
	return vault.NewEntry{Title: title, URL: "deploy@" + title + ".example", Password: secret.New(title + " password")}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError also checks that the message gives nothing away.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	if strings.Contains(err.Error(), canary) || strings.Contains(err.Error(), masterText) {
		t.Errorf("error %q holds a secret", err)
	}
}

func bothFormats(t *testing.T, test func(t *testing.T, kdbx3 bool)) {
	t.Run("KDBX 3.1", func(t *testing.T) { test(t, true) })
	t.Run("KDBX 4", func(t *testing.T) { test(t, false) })
}

func scratch(t testing.TB) Source { return Source{Path: filepath.Join(t.TempDir(), "vault.kdbx")} }

func write(t testing.TB, v spec) Source {
	t.Helper()
	source := scratch(t)
	rewrite(t, source, v)
	return source
}

func rewrite(t testing.TB, source Source, v spec) {
	t.Helper()
	v.Password = masterText
	check(t, kdbxtest.Write(source.Path, v))
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func open(t *testing.T, source Source) *Vault {
	t.Helper()
	v, err := Open(source, master())
	check(t, err)
	return v
}

func edit(t *testing.T, source Source) *File {
	t.Helper()
	f, err := Edit(source, master())
	check(t, err)
	return f
}

func decrypted(t *testing.T, source Source) *database {
	t.Helper()
	db, _, err := source.open(master())
	check(t, err)
	return db
}

func catalog(t *testing.T, v *Vault) *vault.Catalog {
	t.Helper()
	c, err := v.Catalog(t.Context())
	check(t, err)
	return c
}

func catalogOf(t *testing.T, entries ...entry) *vault.Catalog {
	t.Helper()
	return catalog(t, open(t, write(t, spec{Entries: entries, RecycleBin: "bin"})))
}

func lookup(t *testing.T, c *vault.Catalog, name string) *vault.Entry {
	t.Helper()
	e, err := c.Lookup(name)
	check(t, err)
	return e
}

func credential(t *testing.T, c *vault.Catalog, name string) vault.Credential {
	t.Helper()
	credential, err := lookup(t, c, name).Credential(t.Context())
	check(t, err)
	return credential
}

func wantPassword(t *testing.T, c *vault.Catalog, name, want string) {
	t.Helper()
	if got := credential(t, c, name).Password.Reveal(); got != want {
		t.Errorf("password of %s = %q, want %q", name, got, want)
	}
}

func wantServers(t *testing.T, c *vault.Catalog, want ...string) {
	t.Helper()
	var got []string
	for _, e := range c.Servers() {
		got = append(got, e.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("servers = %q, want %q", got, want)
	}
}

func wantFiles(t *testing.T, source Source, want ...string) {
	t.Helper()
	listing, err := os.ReadDir(filepath.Dir(source.Path))
	check(t, err)
	var got []string
	for _, file := range listing {
		got = append(got, file.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("files = %q, want %q", got, want)
	}
}

// writeXML writes a KDBX 3.1 vault with the first old in its XML replaced, as
// another program might have written it and the library cannot.
func writeXML(t *testing.T, v spec, old, replacement string) Source {
	t.Helper()
	v.KDBX3 = true
	v.Adjust = func(db *kp.Database) { db.Header.FileHeaders.CompressionFlags = kp.NoCompressionFlag }
	source := write(t, v)
	db := decrypted(t, source)
	if !bytes.Contains(db.document(), []byte(old)) {
		t.Fatalf("the XML has no %q:\n%s", old, db.document())
	}
	document := bytes.Replace(db.document(), []byte(old), []byte(replacement), 1)

	body := slices.Clone(db.Header.FileHeaders.StreamStartBytes)
	sum := sha256.Sum256(document)
	body = append(binary.LittleEndian.AppendUint32(body, 0), sum[:]...)
	body = append(binary.LittleEndian.AppendUint32(body, uint32(len(document))), document...)
	body = append(binary.LittleEndian.AppendUint32(body, 1), make([]byte, sha256.Size+4)...)
	padding := aes.BlockSize - len(body)%aes.BlockSize
	body = append(body, bytes.Repeat([]byte{byte(padding)}, padding)...)

	key := sha256.Sum256(db.Credentials.Passphrase)
	round, err := aes.NewCipher(db.Header.FileHeaders.TransformSeed)
	check(t, err)
	round.Encrypt(key[:], key[:])
	round.Encrypt(key[aes.BlockSize:], key[aes.BlockSize:])
	key = sha256.Sum256(key[:])
	cipher, err := db.GetEncrypterManager(key[:])
	check(t, err)
	check(t, os.WriteFile(source.Path, slices.Concat(db.Header.RawData, cipher.Encrypt(body)), 0o600))
	return source
}
