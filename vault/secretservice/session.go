package secretservice

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"

	"github.com/godbus/dbus/v5"

	"cofre/internal/secret"
	"cofre/internal/sessionbus"
)

const (
	// The one encrypted algorithm in the specification. There is no falling back to plain.
	algorithm = "dh-ietf1024-sha256-aes128-cbc-pkcs7"
	// The prime of the Second Oakley Group (RFC 2409, 6.2), whose generator is 2.
	oakley2 = "FFFFFFFFFFFFFFFFC90FDAA22168C234C4C6628B80DC1CD129024E088A67CC74020BBEA63B139B22514A08798E3404DD" +
		"EF9519B3CD3A431B302B0A6DF25F14374FE1356D6D51C245E485B576625E7EC6F44C42E9A637ED6B0BFF5CB6F406B7ED" +
		"EE386BFB5A899FA5AE9F24117C4B1FE649286651ECE65381FFFFFFFFFFFFFFFF"
	groupSize = 128
)

var errGarbled = errors.New("the Secret Service sent a secret that does not decrypt")

// A session keeps secrets from crossing the bus in clear.
type session struct {
	path dbus.ObjectPath
	key  cipher.Block
}

// An encrypted value is a secret as it crosses the bus.
type encrypted struct {
	Session     dbus.ObjectPath
	IV, Value   []byte
	ContentType string
}

func negotiate(ctx context.Context, service dbus.BusObject) (*session, error) {
	prime, _ := new(big.Int).SetString(oakley2, 16)
	private, err := rand.Int(rand.Reader, prime)
	if err != nil {
		return nil, err
	}
	public := new(big.Int).Exp(big.NewInt(2), private, prime)

	var s session
	var theirs []byte
	call := sessionbus.Call(ctx, service, serviceInterface+".OpenSession", algorithm, dbus.MakeVariant(public.Bytes()))
	if err := call.Store(&theirs, &s.path); err != nil {
		return nil, fmt.Errorf("cannot open an encrypted session: %w", err)
	}
	shared := new(big.Int).Exp(new(big.Int).SetBytes(theirs), private, prime)
	key, err := hkdf.Key(sha256.New, shared.FillBytes(make([]byte, groupSize)), nil, "", aes.BlockSize)
	if err != nil {
		return nil, err
	}
	s.key, err = aes.NewCipher(key)
	return &s, err
}

func (s *session) open(encrypted encrypted) (secret.Value, error) {
	text := encrypted.Value
	if len(encrypted.IV) != aes.BlockSize || len(text) == 0 || len(text)%aes.BlockSize != 0 {
		return secret.Value{}, errGarbled
	}
	defer clear(text)
	cipher.NewCBCDecrypter(s.key, encrypted.IV).CryptBlocks(text, text)
	pad := text[len(text)-1]
	plain, padded := bytes.CutSuffix(text, bytes.Repeat([]byte{pad}, int(pad)))
	if !padded || pad == 0 || pad > aes.BlockSize {
		return secret.Value{}, errGarbled
	}
	return secret.New(string(plain)), nil
}

// withSession opens a session when a secret is first needed, and another if
// the owner has closed that one in KeePassXC's settings.
func (p *provider) withSession(ctx context.Context, call func(*session) error) (_ *session, err error) {
	p.opening.Lock()
	defer p.opening.Unlock()
	if p.session != nil {
		if err := call(p.session); !isNamed(err, "org.freedesktop.Secret.Error.NoSession") {
			return p.session, err
		}
	}
	if p.session, err = negotiate(ctx, p.object(servicePath)); err != nil {
		return nil, err
	}
	return p.session, call(p.session)
}
