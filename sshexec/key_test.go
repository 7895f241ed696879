package sshexec

import (
	"encoding/pem"
	"errors"
	"os/exec"
	"path/filepath"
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

func generate(t *testing.T, program string, args ...string) {
	t.Helper()
	testrig.Need(t, program)
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestKeysOfEveryCipher(t *testing.T) {
	t.Parallel()
	for cipher := range keyCiphers {
		path := filepath.Join(t.TempDir(), "key")
		generate(t, "ssh-keygen", "-t", "ed25519", "-a", "2", "-Z", cipher, "-N", "frase", "-C", "", "-f", path)
		file := secret.New(readFile(t, path))
		signer, err := parseKey(file, secret.New("frase"))
		if err != nil || strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) != strings.TrimSpace(readFile(t, path+".pub")) {
			t.Errorf("%s: %v, or another key", cipher, err)
		}
		if err := CheckKey(file, secret.New("wrong")); !errors.Is(err, ErrPassphrase) {
			t.Errorf("%s, with a wrong passphrase: %v", cipher, err)
		}
	}
}

func TestKeyAfterECParameters(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "key")
	generate(t, "openssl", "ecparam", "-name", "prime256v1", "-genkey", "-out", path)
	server, file := testrig.StartSSHD(t), readFile(t, path)
	public, err := PublicKey(secret.New(file), secret.Value{})
	if err != nil || !strings.HasPrefix(file, "-----BEGIN EC PARAMETERS") {
		t.Fatalf("%v, or no parameters", err)
	}
	server.Authorize(server.User, public)
	mustRun(t, newPool(t, withKey(server, testrig.Key{File: []byte(file)})), "true")
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	server, authority, dir := testrig.StartSSHD(t), testrig.NewKey(t, ""), t.TempDir()
	server.Authorize(server.User, authority.Public, "cert-authority")
	writeFile(t, filepath.Join(dir, "ca"), string(authority.File))
	login := func(kind, validity string) error {
		path := filepath.Join(t.TempDir(), "key")
		generate(t, "ssh-keygen", "-t", kind, "-b", "2048", "-N", "", "-f", path)
		generate(t, "ssh-keygen", "-s", filepath.Join(dir, "ca"), "-I", "test", "-n", server.User.Name, "-V", validity, path+".pub")
		credential := Credential{Key: secret.New(readFile(t, path)), Certificate: readFile(t, path+"-cert.pub")}
		_, err := newDialer(t).Try(t.Context(), target(server.Addr, server.User.Name, credential))
		return err
	}
	for _, kind := range []string{"ed25519", "rsa"} {
		if err := login(kind, "-1h:+1h"); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
	wantError(t, login("ed25519", "-2h:-1h"), "certificate has expired")
}
