package kdbx

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	kp "github.com/tobischo/gokeepasslib/v3"
)

var errAttachment = errors.New("it has an attachment that cannot be read, and that may be its key " +
	"(saving the vault in KeePassXC brings an old format up to date)")

// attachments maps an attachment's number to its content. Each is decompressed once, on first use.
type attachments map[int]func() ([]byte, error)

func (db *database) pool() *kp.Binaries {
	if db.Header.IsKdbx4() {
		return &db.Content.InnerHeader.Binaries
	}
	return &db.Content.Meta.Binaries
}

func (db *database) attachments() attachments {
	if db.inlineAttachments {
		return nil
	}
	pool := make(attachments)
	for _, pooled := range *db.pool() {
		pool[pooled.ID] = sync.OnceValues(func() ([]byte, error) {
			if len(pooled.Content) == 0 {
				return nil, nil // the library would look for a gzip header in it
			}
			return pooled.GetContentBytes()
		})
	}
	return pool
}

func (a attachments) read(id int) ([]byte, error) {
	if unpack, ok := a[id]; ok {
		if content, err := unpack(); err == nil {
			return content, nil
		}
	}
	return nil, errAttachment
}

// attachment adds content to the pool.
func (db *database) attachment(name string, content []byte) kp.BinaryReference {
	// The library gives a new attachment the number after the last one's.
	slices.SortFunc(*db.pool(), func(a, b kp.Binary) int { return cmp.Compare(a.ID, b.ID) })
	return db.AddBinary(content).CreateReference(name)
}

// dropUnusedAttachments removes unused attachments before the values are locked. The library
// would do it afterwards, when removing a protected one corrupts every password's key stream.
func (db *database) dropUnusedAttachments() {
	used := make(map[int]bool)
	for _, entry := range db.versions() {
		for _, ref := range entry.Binaries {
			used[ref.Value.ID] = true
		}
	}
	*db.pool() = slices.DeleteFunc(*db.pool(), func(pooled kp.Binary) bool { return !used[pooled.ID] })
}
