package sshexec

import (
	"encoding/pem"
	"errors"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/internal/secret"
)

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	plain, encrypted := testrig.NewKey(t, ""), testrig.NewKey(t, "frase")
	der, err := pkcs8.MarshalPrivateKey(plain.Private, []byte("frase"), nil)
	if err != nil {
		t.Fatal(err)
	}
	pkcs8File := string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}))
	file := string(plain.File)
	for name, c := range map[string]struct {
		file string
		want ssh.PublicKey
	}{
		"needless passphrase": {file, plain.Public},
		"CRLF":                {strings.ReplaceAll(file, "\n", "\r\n"), plain.Public},
		"byte order mark":     {"\ufeff" + file, plain.Public},
		"indented":            {"\n  " + strings.ReplaceAll(file, "\n", "\n  "), plain.Public},
		"no last newline":     {strings.TrimSpace(file), plain.Public},
		"encrypted":           {string(encrypted.File), encrypted.Public},
		"encrypted PKCS #8":   {pkcs8File, plain.Public},
	} {
		if signer, err := parseKey(secret.New(c.file), secret.New("frase")); err != nil || fingerprint(signer.PublicKey()) != fingerprint(c.want) {
			t.Errorf("%s: %v, or another key", name, err)
		}
	}
	for _, file := range []string{string(encrypted.File), pkcs8File} {
		for _, passphrase := range []string{"", "wrong"} {
			if err := CheckKey(secret.New(file), secret.New(passphrase)); !errors.Is(err, ErrPassphrase) {
				t.Errorf("passphrase %q: %v", passphrase, err)
			}
		}
	}
}

func TestKeysThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	openssh := func(content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: []byte(content)}))
	}
	for file, want := range map[string]string{
		"PuTTY-User-Key-File-3: ssh-ed25519\n":                         "puttygen",
		string(ssh.MarshalAuthorizedKey(testrig.NewKey(t, "").Public)): "public half",
		openssh("openssh-key-v1\x00" + ssh.KeyAlgoSKED25519):           "hardware token",
		openssh("garbage"): "damaged",
	} {
		wantError(t, CheckKey(secret.New(file), secret.Value{}), want)
	}
}
