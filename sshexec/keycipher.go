package sshexec

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"slices"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // OpenSSH's key derivation is built on it
	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/ssh"
)

const (
	openSSHKeyMagic = "openssh-key-v1\x00"
	// maxKDFRounds is the ssh package's limit too. ssh-keygen's default is 16 or 24.
	maxKDFRounds = 2048
)

var errKeyFormat = errors.New("malformed key")

// An openSSHKey is the container that OpenSSH's PROTOCOL.key describes.
type openSSHKey struct {
	Cipher, KDF     string
	KDFOptions      []byte
	Keys            uint32
	Public, Private []byte
	Tag             []byte `ssh:"rest"`
}

// keyCiphers are the ciphers of ssh-keygen -Z that the ssh package cannot decrypt.
var keyCiphers = map[string]struct {
	keySize, ivSize int
	decrypt         func(key, iv, text, tag []byte) ([]byte, error)
}{
	ssh.CipherAES128GCM:        {16, 12, decryptGCM},
	ssh.CipherAES256GCM:        {32, 12, decryptGCM},
	ssh.CipherAES128CTR:        {16, 16, decryptCTR},
	ssh.CipherAES192CTR:        {24, 16, decryptCTR},
	ssh.CipherChaCha20Poly1305: {64, 0, decryptChaCha20},
}

// parseEncryptedKey is ssh.ParsePrivateKeyWithPassphrase, with keyCiphers added.
func parseEncryptedKey(block *pem.Block, passphrase []byte) (ssh.Signer, error) {
	var file openSSHKey
	body, isOpenSSH := bytes.CutPrefix(block.Bytes, []byte(openSSHKeyMagic))
	if isOpenSSH && ssh.Unmarshal(body, &file) != nil {
		return nil, errKeyFormat
	}
	algorithm, ours := keyCiphers[file.Cipher]
	if !ours {
		return ssh.ParsePrivateKeyWithPassphrase(pem.EncodeToMemory(block), passphrase)
	}
	var options struct {
		Salt   []byte
		Rounds uint32
	}
	if file.KDF != "bcrypt" || ssh.Unmarshal(file.KDFOptions, &options) != nil || options.Rounds > maxKDFRounds {
		return nil, errKeyFormat
	}
	derived := bcryptPBKDF(passphrase, options.Salt, int(options.Rounds), algorithm.keySize+algorithm.ivSize)
	plain, err := algorithm.decrypt(derived[:algorithm.keySize], derived[algorithm.keySize:], file.Private, file.Tag)
	// The text starts with one random number, twice.
	if err != nil || len(plain) < 8 || !bytes.Equal(plain[:4], plain[4:8]) {
		return nil, x509.IncorrectPasswordError
	}
	body = ssh.Marshal(openSSHKey{Cipher: "none", KDF: "none", Keys: file.Keys, Public: file.Public, Private: plain})
	return ssh.ParsePrivateKey(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: append([]byte(openSSHKeyMagic), body...)}))
}

func decryptGCM(key, iv, text, tag []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	return gcm.Open(nil, iv, slices.Concat(text, tag), nil)
}

func decryptCTR(key, iv, text, _ []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(text))
	cipher.NewCTR(block, iv).XORKeyStream(plain, text)
	return plain, nil
}

// decryptChaCha20 leaves the tag unchecked. The vault authenticates the file, and the caller detects a wrong passphrase.
func decryptChaCha20(key, _, text, _ []byte) ([]byte, error) {
	stream, err := chacha20.NewUnauthenticatedCipher(key[:chacha20.KeySize], make([]byte, chacha20.NonceSize))
	if err != nil {
		return nil, err
	}
	stream.SetCounter(1) // block 0 makes the tag's key
	plain := make([]byte, len(text))
	stream.XORKeyStream(plain, text)
	return plain, nil
}

// bcryptPBKDF is OpenBSD's key derivation, which the ssh package does not export. It is PBKDF2
// over bcryptHash, with the output blocks interleaved.
func bcryptPBKDF(passphrase, salt []byte, rounds, size int) []byte {
	const hashSize = 32
	blocks, password := (size+hashSize-1)/hashSize, sha512.Sum512(passphrase)
	key := make([]byte, blocks*hashSize)
	for block := range blocks {
		text := binary.BigEndian.AppendUint32(slices.Clone(salt), uint32(block+1))
		for range rounds {
			text = bcryptHash(password, sha512.Sum512(text))
			for i, b := range text {
				key[i*blocks+block] ^= b
			}
		}
	}
	return key[:size]
}

func bcryptHash(password, salt [sha512.Size]byte) []byte {
	const repeats = 64
	state, _ := blowfish.NewSaltedCipher(password[:], salt[:]) // fails only for an empty key
	for range repeats {
		blowfish.ExpandKey(salt[:], state)
		blowfish.ExpandKey(password[:], state)
	}
	text := []byte("OxychromaticBlowfishSwatDynamite")
	for block := range slices.Chunk(text, blowfish.BlockSize) {
		for range repeats {
			state.Encrypt(block, block)
		}
	}
	for word := range slices.Chunk(text, 4) {
		slices.Reverse(word)
	}
	return text
}
