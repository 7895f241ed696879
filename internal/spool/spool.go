// Package spool keeps a stream to be read again. What does not fit in memory
// goes to an unlinked file, encrypted with a key that is never stored.
package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"io"
	"os"
	"sync"
)

// InMemory is how much a Spool keeps without a file.
const InMemory = 1 << 20

// A Spool is safe for concurrent use. The zero value is empty.
type Spool struct {
	mu     sync.RWMutex
	memory []byte
	file   *os.File
	key    cipher.Block
	size   int64
}

// Write appends p. After an error the spool holds what it held before.
func (s *Spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil && len(s.memory)+len(p) <= InMemory {
		s.memory = append(s.memory, p...)
	} else if err := s.writeFile(p); err != nil {
		return 0, err
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) writeFile(p []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "cofre-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // what stays behind is of no use without the key
		key := make([]byte, 32)
		_, _ = rand.Read(key)
		s.file = file
		s.key, _ = aes.NewCipher(key) // the length is valid
	}
	offset, encrypted := s.size-int64(len(s.memory)), make([]byte, len(p))
	s.crypt(encrypted, p, offset)
	_, err := s.file.WriteAt(encrypted, offset)
	return err
}

// crypt encrypts or decrypts the bytes at an offset of the file.
func (s *Spool) crypt(to, from []byte, offset int64) {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(s.key, counter[:])
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	stream.XORKeyStream(to, from)
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	wanted := p[:max(0, min(int64(len(p)), s.size-offset))]
	n = copy(wanted, s.memory[min(offset, int64(len(s.memory))):])
	if rest := wanted[n:]; len(rest) > 0 {
		offset += int64(n - len(s.memory))
		if _, err := s.file.ReadAt(rest, offset); err != nil {
			return n, err
		}
		s.crypt(rest, rest, offset)
	}
	if len(wanted) < len(p) {
		err = io.EOF
	}
	return len(wanted), err
}

// Size returns how much has been written.
func (s *Spool) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

// Close frees the file.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close()
	}
}
