package sshexec

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"cofre/internal/secret"
)

// minRSABits is ssh-keygen's default.
const minRSABits = 3072

// ErrPassphrase means that a key is encrypted, and not with the passphrase given.
var ErrPassphrase = errors.New("the key's passphrase is wrong or missing")

// CheckKey tells why a private key file cannot be used, or returns nil.
func CheckKey(file, passphrase secret.Value) error {
	_, err := parseKey(file, passphrase)
	return err
}

// NewKey returns the file of a new Ed25519 key, with no passphrase.
func NewKey() secret.Value { return NewKeyLike(nil) }

// NewKeyLike is NewKey, but makes an RSA or ECDSA key if model is one. The new key is at least as long.
func NewKeyLike(model ssh.PublicKey) secret.Value {
	var public crypto.PublicKey
	if model, ok := model.(ssh.CryptoPublicKey); ok {
		public = model.CryptoPublicKey()
	}
	// None of these can fail, with the system's randomness and these kinds of key.
	var key crypto.PrivateKey
	switch public := public.(type) {
	case *rsa.PublicKey:
		key, _ = rsa.GenerateKey(rand.Reader, max(public.N.BitLen(), minRSABits))
	case *ecdsa.PublicKey:
		key, _ = ecdsa.GenerateKey(public.Curve, rand.Reader)
	default:
		_, key, _ = ed25519.GenerateKey(nil)
	}
	block, _ := ssh.MarshalPrivateKey(key, "")
	return secret.New(string(pem.EncodeToMemory(block)))
}

// PublicKey returns the public half of a key file. It decrypts the file only if it must, because that is slow.
func PublicKey(file, passphrase secret.Value) (ssh.PublicKey, error) {
	_, err := ssh.ParseRawPrivateKey(tidyKey(file.Reveal()))
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && encrypted.PublicKey != nil {
		return encrypted.PublicKey, nil
	}
	signer, err := parseKey(file, passphrase)
	if err != nil {
		return nil, err
	}
	return signer.PublicKey(), nil
}

// parseKey ignores the passphrase of a key that needs none.
func parseKey(file, passphrase secret.Value) (ssh.Signer, error) {
	text := tidyKey(file.Reveal())
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") { // openssl ecparam puts EC PARAMETERS first
		block, rest = pem.Decode(rest)
	}
	switch {
	case bytes.HasPrefix(text, []byte("PuTTY-User-Key-File")):
		return nil, errors.New("the key is in PuTTY's format; convert it with: puttygen KEY.ppk -O private-openssh -o KEY")
	case block == nil:
		return nil, errors.New("the key file holds no private key (a .pub file is only the public half)")
	case bytes.Contains(block.Bytes, []byte(ssh.KeyAlgoSKED25519)), bytes.Contains(block.Bytes, []byte(ssh.KeyAlgoSKECDSA256)):
		return nil, errors.New("the key lives in a hardware token, which only ssh-agent can use")
	case block.Type == "ENCRYPTED PRIVATE KEY":
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(passphrase.Reveal()))
		if err != nil {
			return nil, ErrPassphrase
		}
		return ssh.NewSignerFromKey(key)
	}
	signer, err := ssh.ParsePrivateKey(pem.EncodeToMemory(block))
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		if passphrase.Empty() {
			return nil, ErrPassphrase
		}
		signer, err = parseEncryptedKey(block, []byte(passphrase.Reveal()))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return nil, ErrPassphrase
	case err != nil: // the parsers' errors may quote parts of the key
		return nil, errors.New("the key file is damaged, or of a kind other than Ed25519, ECDSA and RSA")
	}
	return signer, nil
}

// withCertificate returns the signers to offer for a key: its certificate, if that is one for this
// key, and then the key itself. refusal is the error to report if the server takes neither.
func withCertificate(key ssh.Signer, file string) (signers []ssh.Signer, refusal error) {
	if file == "" {
		return []ssh.Signer{key}, nil
	}
	public, _, _, _, _ := ssh.ParseAuthorizedKey(tidyKey(file))
	certificate, ok := public.(*ssh.Certificate)
	if !ok {
		return []ssh.Signer{key}, fmt.Errorf("%w, whose certificate file is damaged", ErrKeyRefused)
	}
	certified, err := ssh.NewCertSigner(certificate, key)
	switch {
	case err != nil:
		return []ssh.Signer{key}, fmt.Errorf("%w, and the certificate beside it is for another key", ErrKeyRefused)
	case certificate.ValidBefore < uint64(time.Now().Unix()):
		return []ssh.Signer{certified, key}, fmt.Errorf("%w, whose certificate has expired", ErrKeyRefused)
	}
	return []ssh.Signer{certified, key}, fmt.Errorf("%w and its certificate", ErrKeyRefused)
}

// tidyKey drops the byte order mark and the indentation that editors add.
func tidyKey(file string) []byte {
	var text []byte
	for line := range strings.Lines(strings.TrimPrefix(file, "\ufeff")) {
		text = append(append(text, strings.TrimSpace(line)...), '\n')
	}
	return bytes.TrimSpace(text)
}
