package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	kp "github.com/tobischo/gokeepasslib/v3"
	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

func TestADeniedFileIsNotCopiedThroughALink(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	web := login("web", server, server.User)
	web.Attributes = map[string]string{"cofre.deny": "cat *secret.txt\ntee *secret.txt"}
	u.writeVault(web)
	u.unlock()
	u.expect(0, u.command("cofre-ssh", "web", "echo canary >>secret.txt; ln -s secret.txt link"))

	local := filepath.Join(u.paths.Home, "local")
	must(t, os.WriteFile(local, []byte("mine"), 0o600))
	wantText(t, u.expect(252, u.command("cofre", "cp", "web:link", local)), "secret.txt")
	wantText(t, u.expect(252, u.command("cofre", "cp", "--masked", "web:link", local)), "secret.txt")
	wantText(t, u.expect(252, u.command("cofre", "cp", local, "web:link")), "secret.txt")
	for file, want := range map[string]string{local: "mine", filepath.Join(server.User.Home, "secret.txt"): "canary\n"} {
		if got, err := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q (%v)", file, got, err)
		}
	}
}

func TestARevokedHostKeyIsNeverTrusted(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	pinned := login("pinned", server, server.User)
	pinned.Attributes = map[string]string{"cofre.hostkey": ssh.FingerprintSHA256(server.HostKeys[0])}
	u.writeVault(pinned, login("unpinned", server, server.User))
	must(t, os.MkdirAll(filepath.Dir(u.paths.UserKnownHosts()), 0o700))
	must(t, os.WriteFile(u.paths.UserKnownHosts(), append([]byte("@revoked * "), ssh.MarshalAuthorizedKey(server.HostKeys[0])...), 0o600))
	u.unlock()
	for _, name := range []string{"pinned", "unpinned"} {
		said := u.expect(255, u.command("cofre-ssh", name, "true"))
		if !strings.Contains(said, "is revoked") || strings.Contains(said, "trust") {
			t.Errorf("%s: %s", name, said)
		}
		wantText(t, u.expect(255, u.command("cofre", "trust", name, "--yes", "--password-stdin"), master), "is revoked")
	}
}

func TestAFirstPinNeedsNoYes(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	u.writeVault(login("web", server, server.User))
	wantText(t, u.expect(0, u.command("cofre", "trust", "web", "--password-stdin"), master), "now pins")
}

func TestRemovingForGoodNeedsYes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.MkdirAll(filepath.Dir(u.paths.DefaultVault), 0o700))
	must(t, kdbxtest.Write(u.paths.DefaultVault, kdbxtest.Vault{
		Password: master, Entries: []kdbxtest.Entry{{Title: "web", URL: "deploy@web.example"}},
		Adjust: func(db *kp.Database) { db.Content.Meta.RecycleBinEnabled.Bool = false },
	}))
	wantText(t, u.expect(2, u.command("cofre", "remove", "web", "--password-stdin"), master, "yes"), "add --yes")
	u.expect(0, u.command("cofre", "remove", "web", "--password-stdin", "--yes"), master)
	u.expect(253, u.command("cofre", "remove", "web", "--password-stdin", "--yes"), master)
}
