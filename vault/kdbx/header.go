package kdbx

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	kp "github.com/tobischo/gokeepasslib/v3"
)

// A header is read before it is authenticated, so the work that it may demand is limited. The
// limits are far above KeePassXC's maximum of 5 s.
const (
	maxArgon2Memory = 2 << 30
	maxArgon2Work   = 128 << 30 // memory times iterations
	maxArgon2Lanes  = 255       // the library keeps the count in a byte
	maxAESRounds    = 2_000_000_000

	argon2Version = 0x13
	seedSize      = 32
)

const (
	signatureKDBX = "\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5"
	signatureKDB  = "\x03\xd9\xa2\x9a\x65\xfb\x4b\xb5"
)

var (
	errEmpty    = errors.New("the file is empty; restore it from a backup, or remove it to start a new vault")
	errNotVault = errors.New("it is not a KeePass vault; name a .kdbx file")
	errKeePass1 = errors.New("it is a KeePass 1 .kdb file; import it in KeePassXC, which saves it as .kdbx")
	errDamaged  = errors.New("the file is truncated or damaged; restore it from a backup (cofre keeps the last one beside it, as .bak)")
)

func errUnsupported(what string) error {
	return fmt.Errorf("it uses %s, which cofre cannot read; change that in KeePassXC, under Database Settings, Security", what)
}

// checkHeader runs before key derivation. It refuses a file that the library cannot read, or
// would report as a wrong password.
func checkHeader(data []byte) error {
	switch {
	case len(data) == 0:
		return errEmpty
	case bytes.HasPrefix(data, []byte(signatureKDB)):
		return errKeePass1
	case !bytes.HasPrefix(data, []byte(signatureKDBX)):
		return errNotVault
	}
	// With no credentials, the library stops where it would derive the key.
	db := &kp.Database{Options: kp.NewOptions()}
	body := bytes.NewReader(data)
	_, parsed := errors.AsType[kp.ErrRequiredAttributeMissing](kp.NewDecoder(body).Decode(db))
	if major := db.Header.Signature.MajorVersion; major > 4 {
		return fmt.Errorf("it is in format KDBX %d, and cofre reads up to KDBX 4; upgrade cofre", major)
	}
	if !parsed || body.Len() < seedSize {
		return errDamaged
	}
	fields := db.Header.FileHeaders
	switch {
	case !oneOf(fields.CipherID, kp.CipherAES, kp.CipherChaCha20, kp.CipherTwoFish):
		return errUnsupported("a cipher other than AES, ChaCha20 and Twofish")
	case db.Header.IsKdbx4():
		return checkKDF(fields.KdfParameters)
	case len(fields.StreamStartBytes) != seedSize:
		return errDamaged
	}
	return checkRounds(fields.TransformRounds)
}

func checkKDF(kdf *kp.KdfParameters) error {
	if kdf == nil || kdf.RawData.Get("S") == nil {
		return errDamaged
	}
	switch {
	case len(kdf.RawData.Get("S").Value) != seedSize:
		return errUnsupported("a salt of unusual size")
	case oneOf(kdf.UUID, kp.KdfAES3, kp.KdfAES4):
		return checkRounds(kdf.Rounds)
	case !oneOf(kdf.UUID, kp.KdfArgon2, kp.KdfArgon2id):
		return errUnsupported("a key derivation other than Argon2 and AES-KDF")
	case kdf.Version != argon2Version || len(kdf.SecretKey)+len(kdf.AssocData) > 0:
		return errUnsupported("an old or keyed variant of Argon2")
	case kdf.Memory > maxArgon2Memory:
		return errUnsupported(fmt.Sprintf("more than %d MiB of Argon2 memory", maxArgon2Memory>>20))
	case kdf.Parallelism > maxArgon2Lanes:
		return errUnsupported(fmt.Sprintf("more than %d Argon2 threads", maxArgon2Lanes))
	case kdf.Iterations > maxArgon2Work/max(kdf.Memory, 1<<20):
		return errUnsupported("so many Argon2 iterations that opening it would take minutes")
	}
	return nil
}

func checkRounds(rounds uint64) error {
	if rounds > maxAESRounds {
		return errUnsupported(fmt.Sprintf("more than %d AES-KDF rounds", maxAESRounds))
	}
	return nil
}

func oneOf(id []byte, known ...[]byte) bool {
	return slices.ContainsFunc(known, func(k []byte) bool { return bytes.Equal(id, k) })
}

// renewSeeds replaces every random value. The library would reuse them, and so encrypt two
// files with one key stream.
func (db *database) renewSeeds() {
	fields := db.Header.FileHeaders
	fields.MasterSeed = random(seedSize)
	fields.EncryptionIV = random(len(fields.EncryptionIV))
	if db.Header.IsKdbx4() {
		fields.KdfParameters.Salt = [seedSize]byte(random(seedSize))
		db.Content.InnerHeader.InnerRandomStreamKey = random(2 * seedSize)
		return
	}
	fields.TransformSeed = random(seedSize)
	fields.StreamStartBytes = random(seedSize)
	fields.ProtectedStreamKey = random(seedSize)
}

// withoutKDF returns a view of db whose key costs nothing to derive. What it
// encodes must never leave memory.
func (db *database) withoutKDF() *database {
	view, header, fields := *db, *db.Header, *db.Header.FileHeaders
	fields.TransformRounds = 1
	fields.KdfParameters = &kp.KdfParameters{UUID: kp.KdfAES4, Rounds: 1}
	header.FileHeaders, view.Header = &fields, &header
	return &view
}

func random(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}
