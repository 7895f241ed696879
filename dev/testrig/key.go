package testrig

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

// Key is a key pair.
type Key struct {
	Private crypto.PrivateKey
	Public  ssh.PublicKey
	File    []byte // the private key in OpenSSH's format
}

// NewKey makes an Ed25519 key. Its File is encrypted unless passphrase is empty.
func NewKey(t TB, passphrase string) Key {
	t.Helper()
	_, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	return keyOf(t, private, passphrase)
}

// NewKeys makes one key of each common type: Ed25519, ECDSA and RSA.
func NewKeys(t TB) []Key {
	t.Helper()
	ecdsaKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	// The shortest that every peer accepts: a longer one takes more time to make
	// than the server takes to start.
	rsaKey, err := rsa.GenerateKey(rand.Reader, 1024)
	check(t, err)
	return []Key{NewKey(t, ""), keyOf(t, ecdsaKey, ""), keyOf(t, rsaKey, "")}
}

func keyOf(t TB, private crypto.Signer, passphrase string) Key {
	t.Helper()
	public, err := ssh.NewPublicKey(private.Public())
	check(t, err)
	var block *pem.Block
	if passphrase == "" {
		block, err = ssh.MarshalPrivateKey(private, "")
	} else {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	check(t, err)
	return Key{Private: private, Public: public, File: pem.EncodeToMemory(block)}
}
