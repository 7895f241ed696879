package kdbx

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"

	"cofre/internal/lazyregexp"

	kp "github.com/tobischo/gokeepasslib/v3"
)

var (
	errUnmodelled = errors.New("it holds a protected value in a place that cofre does not know, " +
		"which would garble the passwords after it; open it in KeePassXC and save it again")
	errUnwritable = errors.New("it holds data that its format version cannot store; open it in KeePassXC and save it again")

	protectedAttr = lazyregexp.New(`\sProtected\s*=\s*["'](?i:true|yes|1|enabled|checked)["']`)
	refAttr       = lazyregexp.New(`^Value\s.*\bRef\s*=`)
)

// A database is a decrypted vault, with its protected values in the clear.
type database struct {
	kp.Database
	key masterKey
	// inlineAttachments marks attachments stored the KDBX 2 way, in the entry.
	// The library drops their content, and takes each for number 0 of the pool.
	inlineAttachments bool
}

// decode opens data with the first of the keys that fits.
func decode(data []byte, keys ...masterKey) (db *database, err error) {
	defer func() {
		// The library indexes and dereferences what a file gives it, unchecked.
		if recover() != nil {
			db, err = nil, errDamaged
		}
	}()
	if err := checkHeader(data); err != nil {
		return nil, err
	}
	for _, key := range keys {
		db := &database{Database: kp.Database{Options: kp.NewOptions(), Credentials: key.credentials()}, key: key}
		// The library's errors are never passed on: they quote the XML.
		switch err := kp.NewDecoder(bytes.NewReader(data)).Decode(&db.Database); {
		case err == nil:
			return db, db.unlock()
		case !strings.HasPrefix(err.Error(), "Wrong password?"):
			return nil, errDamaged
		}
	}
	return nil, ErrWrongKey
}

// unlock decrypts the protected values. They share one key stream, so a single
// one that the library skips or misreads silently garbles all that follow.
func (db *database) unlock() error {
	content := db.Content
	if content.Meta == nil || content.Root == nil || len(content.Root.Groups) != 1 || !db.headerIntact() {
		return errDamaged
	}
	protected, refs := countMarks(db.document())
	for _, pooled := range content.Meta.Binaries {
		if pooled.Protected != nil && pooled.Protected.Bool {
			protected--
		}
	}
	for _, entry := range db.versions() {
		refs -= len(entry.Binaries)
		for _, field := range entry.Values {
			if !field.Value.Protected.Bool {
				continue
			}
			protected--
			if _, err := base64.StdEncoding.DecodeString(field.Value.Content); err != nil {
				return errDamaged
			}
		}
	}
	if protected != 0 {
		return errUnmodelled
	}
	db.inlineAttachments = refs != 0
	switch err := db.UnlockProtectedEntries(); {
	case errors.Is(err, kp.ErrUnsupportedStreamType):
		return errUnsupported("an obsolete cipher for its passwords")
	case err != nil:
		return errDamaged
	}
	return nil
}

// headerIntact checks a KDBX 3 header's hash, which the library skips. The hash is the
// header's only protection, and the header holds the key to the passwords.
func (db *database) headerIntact() bool {
	stored, sum := db.Content.Meta.HeaderHash, db.Header.GetSha256()
	return db.Header.IsKdbx4() || stored == "" || stored == base64.StdEncoding.EncodeToString(sum[:])
}

// document returns the XML as it was decrypted, until db is encoded.
func (db *database) document() []byte {
	rest := db.Content.RawData
	// KDBX 4 puts fields before it, attachments among them: a kind, a size and the data.
	for inHeader := db.Header.IsKdbx4(); inHeader; {
		inHeader = rest[0] != kp.InnerHeaderTerminator
		rest = rest[5+binary.LittleEndian.Uint32(rest[1:]):]
	}
	return rest
}

// countMarks counts the tags that mark a protected value or point into the
// attachment pool. Parsing the XML again would double the time to open a vault.
func countMarks(document []byte) (protected, refs int) {
	protected = countTags(document, "Protected", func(tag []byte) bool { return string(tag) == `Value Protected="True"` || protectedAttr().Match(tag) })
	return protected, countTags(document, "Ref", refAttr().Match)
}

// countTags counts the tags that contain word and pass the test.
func countTags(document []byte, word string, test func(tag []byte) bool) (count int) {
	for {
		at := bytes.Index(document, []byte(word))
		if at < 0 {
			return count
		}
		var piece []byte
		piece, document, _ = bytes.Cut(document[bytes.LastIndexByte(document[:at], '<')+1:], []byte("<"))
		if tag, _, _ := bytes.Cut(piece, []byte(">")); test(tag) {
			count++
		}
	}
}

// encode returns the vault as a file, under new seeds.
func (db *database) encode() (data []byte, err error) {
	defer func() {
		if recover() != nil {
			data, err = nil, errUnwritable
		}
	}()
	db.Content.RawData = nil // it depends on the old seeds
	db.renewSeeds()
	db.dropUnusedAttachments()
	if fields := db.Header.FileHeaders; bytes.Equal(fields.CipherID, kp.CipherChaCha20) {
		// The library pads even for a stream cipher. Readers pass over that
		// after a gzip stream, but after plain XML it is a syntax error.
		fields.CompressionFlags = kp.GzipCompressionFlag
	}
	// Encode assumes that the values are locked, and corrupts them otherwise.
	if db.LockProtectedEntries() != nil {
		return nil, errUnwritable
	}
	var file bytes.Buffer
	if errors.Join(kp.NewEncoder(&file).Encode(&db.Database), db.UnlockProtectedEntries()) != nil {
		return nil, errUnwritable
	}
	return file.Bytes(), nil
}
