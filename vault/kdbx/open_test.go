package kdbx

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"
	"golang.org/x/sys/unix"

	"cofre/internal/secret"
	"cofre/vault/kdbx/kdbxtest"
)

func oneServer() spec { return spec{Entries: []entry{server("web", canary)}} }

func TestEveryKDFAndCipherOpensAndSaves(t *testing.T) {
	kdfs := map[string][]byte{"Argon2d": kp.KdfArgon2, "Argon2id": kp.KdfArgon2id, "AES3": kp.KdfAES3, "AES4": kp.KdfAES4, "KDBX3": nil}
	ciphers := map[string][]byte{"AES": kp.CipherAES, "Twofish": kp.CipherTwoFish, "ChaCha20": kp.CipherChaCha20}
	for kdfName, kdf := range kdfs {
		for cipherName, cipher := range ciphers {
			t.Run(kdfName+"/"+cipherName, func(t *testing.T) {
				v := oneServer()
				v.KDBX3 = kdf == nil
				v.Adjust = func(db *kp.Database) {
					fields := db.Header.FileHeaders
					fields.CipherID, fields.EncryptionIV = cipher, make([]byte, 16)
					if cipherName == "ChaCha20" {
						fields.EncryptionIV = make([]byte, 12)
					}
					if kdf != nil {
						fields.KdfParameters.UUID, fields.KdfParameters.Rounds = kdf, 10
					}
				}
				source := write(t, v)
				check(t, edit(t, source).Save())
				wantPassword(t, catalog(t, open(t, source)), "web", canary)
				fields := decrypted(t, source).Header.FileHeaders
				if !bytes.Equal(fields.CipherID, cipher) || kdf != nil && !bytes.Equal(fields.KdfParameters.UUID, kdf) {
					t.Error("the save changed the cipher or the KDF")
				}
			})
		}
	}
}

func keyFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEveryKindOfKeyFile(t *testing.T) {
	const other = "any other file"
	key := sha256.Sum256([]byte(other))
	sum := sha256.Sum256(key[:])
	v := oneServer()
	v.KeyFile = keyFile(t, string(key[:]))
	v.Adjust = func(db *kp.Database) { db.Header.FileHeaders.KdfParameters.UUID = kp.KdfArgon2id }
	source := write(t, v)
	const layout = `<?xml version="1.0"?><KeyFile><Meta><Version>%s</Version></Meta><Key>%s</Key></KeyFile>`
	for name, content := range map[string]string{
		"binary":    string(key[:]),
		"hex":       hex.EncodeToString(key[:]),
		"hashed":    other,
		"version 1": fmt.Sprintf(layout, "1.00", "<Data>"+base64.StdEncoding.EncodeToString(key[:])+"</Data>"),
		"version 2": fmt.Sprintf(layout, "2.0", fmt.Sprintf("<Data Hash=\"%X\">\n %X\n %X\n</Data>", sum[:4], key[:16], key[16:])),
	} {
		t.Run(name, func(t *testing.T) {
			wantPassword(t, catalog(t, open(t, Source{Path: source.Path, KeyFile: keyFile(t, content)})), "web", canary)
		})
	}
	for want, path := range map[string]string{
		"no such file":    filepath.Join(t.TempDir(), "missing"),
		"is a directory":  t.TempDir(),
		"damaged":         keyFile(t, fmt.Sprintf(layout, "2.0", `<Data Hash="00">CANARY</Data>`)),
		"unknown version": keyFile(t, fmt.Sprintf(layout, canary, "")),
	} {
		_, err := Open(Source{Path: source.Path, KeyFile: path}, master())
		wantError(t, err, "key file", path, want)
		if errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for a missing vault", err)
		}
	}
}

func TestEmptyPasswordWithKeyFileIsReadBothWays(t *testing.T) {
	for name, hash := range map[string][]byte{"no password": nil, "empty password": kp.NewPasswordCredentials("").Passphrase} {
		t.Run(name, func(t *testing.T) {
			source, v := scratch(t), oneServer()
			source.KeyFile = keyFile(t, "key")
			v.KeyFile, v.Adjust = source.KeyFile, func(db *kp.Database) { db.Credentials.Passphrase = hash }
			check(t, kdbxtest.Write(source.Path, v))
			f, err := Edit(source, secret.Value{})
			check(t, err)
			check(t, f.Save())
			db, _, err := source.open(secret.Value{})
			check(t, err)
			if !bytes.Equal(db.Credentials.Passphrase, hash) {
				t.Error("the save changed the key")
			}
		})
	}
}

func TestWrongKey(t *testing.T) {
	bothFormats(t, func(t *testing.T, kdbx3 bool) {
		source := write(t, spec{KDBX3: kdbx3})
		_, err := Open(source, secret.New(canary))
		wantError(t, err, source.Path, "wrong master password")
		source.KeyFile = keyFile(t, "not part of the key")
		if _, other := Edit(source, master()); !errors.Is(err, ErrWrongKey) || !errors.Is(other, ErrWrongKey) {
			t.Errorf("errors = %v and %v, want ErrWrongKey", err, other)
		}
	})
}

func TestFilesThatAreNoVault(t *testing.T) {
	holding := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for want, create := range map[string]func(path string) error{
		"is empty":           holding(""),
		"not a KeePass":      holding("password=" + canary),
		"KeePass 1":          holding(signatureKDB + "rest"),
		"truncated":          holding(signatureKDBX),
		"format KDBX 5":      holding(signatureKDBX + "\x00\x00\x05\x00"),
		"is a directory":     func(path string) error { return os.Mkdir(path, 0o700) },
		"not a regular file": func(path string) error { return unix.Mkfifo(path, 0o600) },
		"larger than":        func(path string) error { return errors.Join(holding("")(path), os.Truncate(path, maxFileSize+1)) },
	} {
		source := scratch(t)
		check(t, create(source.Path))
		_, err := Open(source, master())
		wantError(t, err, source.Path, want)
		wantError(t, Check(source), source.Path, want)
	}
	if _, err := Open(scratch(t), master()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("error = %v, want fs.ErrNotExist", err)
	}
}

func masterKeys(t *testing.T) []masterKey {
	t.Helper()
	keys, err := Source{}.keys(master())
	check(t, err)
	return keys
}

func TestTruncationIsNeverBlamedOnThePassword(t *testing.T) {
	bothFormats(t, func(t *testing.T, kdbx3 bool) {
		data := read(t, write(t, spec{KDBX3: kdbx3}).Path)
		const trailer = 36 // what the library writes after the last block
		for size := len(signatureKDBX); size < len(data)-trailer; size += 3 {
			if _, err := decode(data[:size], masterKeys(t)...); !errors.Is(err, errDamaged) {
				t.Fatalf("cut to %d of %d bytes: error = %v", size, len(data), err)
			}
		}
	})
}

func TestDamageNeverGivesAWrongPassword(t *testing.T) {
	bothFormats(t, func(t *testing.T, kdbx3 bool) {
		v := oneServer()
		v.KDBX3 = kdbx3
		data := read(t, write(t, v).Path)
		rounds := bytes.Index(data, []byte("\x06\x08\x00\x01\x00\x00\x00")) + 3
		random := rand.New(rand.NewPCG(1, 2))
		for i := range min(len(data), 400) {
			if kdbx3 && i > rounds && i < rounds+4 {
				continue // within the limit, and slow
			}
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << random.IntN(8)
			db, err := decode(damaged, masterKeys(t)...)
			if err == nil && db.root().Groups[0].Entries[0].GetPassword() != canary {
				t.Fatalf("a flip in byte %d garbled the password", i)
			}
		}
	})
}

func TestHeadersThatAskTooMuch(t *testing.T) {
	v := spec{Adjust: func(db *kp.Database) { db.Header.FileHeaders.KdfParameters.Rounds = 1 }}
	source := write(t, v)
	data, size := read(t, source.Path), len(decrypted(t, source).Header.RawData)
	for want, changes := range map[string][]string{
		"Argon2 memory":     {"M\x08\x00\x00\x00", "\x00\x00\x00\x00\x00\x01"},
		"Argon2 iterations": {"I\x08\x00\x00\x00", "\xff\xff\xff\xff"},
		"Argon2 threads":    {"P\x04\x00\x00\x00", "\x01\x01"},
		"variant of Argon2": {"V\x04\x00\x00\x00", "\x10"},
		"AES-KDF rounds":    {"R\x08\x00\x00\x00", "\x00\x00\x00\x00\x01", "$UUID\x10\x00\x00\x00", string(kp.KdfAES4)},
		"key derivation":    {"$UUID\x10\x00\x00\x00", "other"},
		"cipher":            {"\x02\x10\x00\x00\x00", "other"},
	} {
		hostile := slices.Clone(data)
		for change := range slices.Chunk(changes, 2) {
			copy(hostile[bytes.Index(hostile, []byte(change[0]))+len(change[0]):], change[1])
		}
		sum := sha256.Sum256(hostile[:size])
		copy(hostile[size:], sum[:])
		_, err := decode(hostile, masterKeys(t)...)
		wantError(t, err, want)
	}
}

func TestBrokenXMLIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, test := range []struct{ old, replacement, want string }{
		{"<IconID>0", "<IconID>" + canary, "damaged"},
		{"</Root>", "</" + canary + ">", "damaged"},
		{"<Root>", "<Root></Root></KeePassFile>", "damaged"},
		{`<Value Protected="True">`, `<Value Protected="True">!`, "damaged"},
		{"<Root>", `<Plugin Protected="True">AAAA</Plugin><Root>`, "protected value"},
		{"<Name>", `<Name Protected = 'true'>`, "protected value"},
	} {
		source := writeXML(t, oneServer(), test.old, test.replacement)
		_, err := Open(source, master())
		wantError(t, err, source.Path, test.want)
	}
}

func TestTextThatLooksProtectedIsNotCounted(t *testing.T) {
	const lookalike = `<Value Protected="True">x</Value>`
	e := server("web", canary)
	e.Notes, e.Attachments = "NOTES", files{"export.xml": []byte(lookalike)}
	wantPassword(t, catalogOf(t, e), "web", canary)
	source := writeXML(t, spec{Entries: []entry{e}}, "NOTES", strings.ReplaceAll(lookalike, "<", "&lt;"))
	wantPassword(t, catalog(t, open(t, source)), "web", canary)
}

func TestPromise1PrintingAVaultShowsNoSecret(t *testing.T) {
	source := write(t, oneServer())
	v, f := open(t, source), edit(t, source)
	hash := kp.NewPasswordCredentials(masterText).Passphrase
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		printed := fmt.Sprintf(strings.Repeat(verb, 4), v, v.state.Load(), f, lookup(t, catalog(t, v), "web"))
		for _, form := range []string{canary, string(hash), hex.EncodeToString(hash), fmt.Sprintf("%d", hash)} {
			if strings.Contains(printed, form) {
				t.Errorf("%s prints a secret", verb)
			}
		}
	}
}
