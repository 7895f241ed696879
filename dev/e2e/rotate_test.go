package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/internal/paths"
	"cofre/internal/secret"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/kdbx"
	"cofre/vault/kdbx/kdbxtest"
)

var serverKinds = map[string]func(testrig.TB, ...string) *testrig.Server{"OpenSSH": testrig.StartSSHD, "dropbear": testrig.StartDropbear}

func (u *user) rotateCommand(name string) *exec.Cmd {
	cmd := u.command("cofre", "rotate", name, "--yes", "--password-stdin")
	cmd.Stdin = strings.NewReader(master + "\n")
	return cmd
}

func (u *user) rotate(status int, name string) string {
	u.t.Helper()
	return u.expect(status, u.rotateCommand(name))
}

func (u *user) stored(name string) vault.Credential {
	u.t.Helper()
	file, err := kdbx.Edit(kdbx.Source{Path: u.paths.DefaultVault, Group: "/"}, secret.New(master))
	must(u.t, err)
	entry, err := file.Catalog().Lookup(name)
	must(u.t, err)
	credential, err := entry.Credential(u.t.Context())
	must(u.t, err)
	return credential
}

func (u *user) wantLogins(names ...string) {
	u.t.Helper()
	for _, name := range names {
		u.expect(0, u.command("cofre-ssh", name, "true"))
	}
}

// wantRotationToEnd checks that a rotation is either done or undone, and that the entry logs in afterwards.
func (u *user) wantRotationToEnd(status int, name string) (said string) {
	u.t.Helper()
	if said = u.rotate(status, name); u.stored(name).Rotation.Unfinished() {
		u.t.Error("the rotation was left unfinished")
	}
	u.unlock()
	u.wantLogins(name)
	return said
}

func (u *user) read(path string) string {
	u.t.Helper()
	content, err := os.ReadFile(path)
	must(u.t, err)
	return string(content)
}

func keyLogin(title, addr string, account testrig.Account, key testrig.Key, passphrase string) kdbxtest.Entry {
	return kdbxtest.Entry{Title: title, URL: addr, UserName: account.Name, Password: passphrase, Attachments: map[string][]byte{"id": key.File}}
}

func publicLine(t testing.TB, c vault.Credential) string {
	public, err := sshexec.PublicKey(c.Key, c.Password)
	must(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

func TestRotatePassword(t *testing.T) {
	t.Parallel()
	for kind, start := range serverKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u, server, elsewhere := newUser(t), start(t), testrig.StartSSHD(t)
			old := server.User.Password
			elsewhere.SetPassword(&elsewhere.User, old)
			web := login("web", server, server.User)
			twin, alias, other := login("twin", server, server.User), login("alias", server, server.User), login("other", elsewhere, elsewhere.User)
			twin.Password, other.Password = "{REF:P@I:"+web.ID()+"}", "{REF:P@I:"+web.ID()+"}"
			alias.URL = testrig.StartRelay(t, server.Addr, 0).Addr
			key := testrig.NewKey(t, "")
			server.Authorize(server.User, key.Public)
			byKey := keyLogin("by-key", server.Addr, server.User, key, "")
			byKey.Attributes = map[string]string{"cofre.sudo-from": "for-sudo"}
			u.writeVault(web, twin, alias, other, byKey, login("root", server, server.Root),
				kdbxtest.Entry{Title: "for-sudo", Password: old}, kdbxtest.Entry{Group: "private", Title: "bank", Password: old})
			u.unlock()
			u.wantLogins("web")
			connection := func() string { return u.expect(0, u.command("cofre-ssh", "web", "echo $SSH_CONNECTION")) }
			before := connection()

			said := u.rotate(0, "web")
			wantText(t, said, `saved in "web", "twin", "alias", "for-sudo"`)
			wantText(t, said, `still in "cofre/other", "private/bank":`)
			fresh := u.stored("web")
			if fresh.Password.Reveal() == old || !fresh.Rotation.NewPassword.Empty() || u.stored("other").Password.Reveal() != old {
				t.Error("the vault holds the wrong passwords")
			}
			if all := said + u.read(u.paths.Audit()); strings.Contains(all, old) || strings.Contains(all, fresh.Password.Reveal()) {
				t.Error("a password was shown or logged")
			}
			if connection() == before {
				t.Error("an old connection is still in use")
			}
			u.rotate(0, "root") // whose passwd asks for no present password
			u.wantLogins("twin", "alias", "other", "by-key", "root")
			if failed := server.FailedPasswords() + elsewhere.FailedPasswords(); failed > 0 {
				t.Errorf("%d logins failed", failed)
			}

			chat := filepath.Join(t.TempDir(), "chat")
			must(t, os.WriteFile(chat, []byte(old), 0o600))
			wantText(t, u.expect(1, u.command("cofre", "scan", "--password-stdin", chat), master), "web")
			wantText(t, u.expect(0, u.command("cofre", "log", "web")), "rotation of the password")
		})
	}
}

func TestRotateKey(t *testing.T) {
	t.Parallel()
	for kind, start := range serverKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u, server, elsewhere := newUser(t), start(t), testrig.StartSSHD(t)
			key, colleague := testrig.NewKey(t, "the passphrase"), testrig.NewKey(t, "")
			server.Authorize(server.User, colleague.Public)
			server.Authorize(server.User, key.Public, "no-agent-forwarding")
			elsewhere.Authorize(elsewhere.User, key.Public)
			entry := func(title, addr string) kdbxtest.Entry {
				return keyLogin(title, addr, server.User, key, "the passphrase")
			}
			u.writeVault(entry("web", server.Addr), entry("twin", server.Addr), entry("alias", testrig.StartRelay(t, server.Addr, 0).Addr),
				entry("other", elsewhere.Addr), keyLogin("colleague", server.Addr, server.User, colleague, ""))
			before, old := u.read(server.User.AuthorizedKeys()), publicLine(t, u.stored("web"))

			said := u.rotate(0, "web")
			if logins := server.Logins(); logins > 4 { // the alias has one, and the refused old key is none
				t.Errorf("%d logins, for which a firewall may ban the address", logins)
			}
			wantText(t, said, `saved in "web", "twin", "alias"`)
			wantText(t, said, `still in "cofre/other":`)
			if got, want := u.read(server.User.AuthorizedKeys()), strings.Replace(before, old, publicLine(t, u.stored("web")), 1); got != want || got == before {
				t.Errorf("authorized_keys is\n%swant\n%s", got, want)
			}
			u.unlock()
			u.wantLogins("web", "twin", "alias", "other", "colleague")

			leak := filepath.Join(t.TempDir(), "chat")
			must(t, os.WriteFile(leak, key.File, 0o600))
			wantText(t, u.expect(1, u.command("cofre", "scan", "--password-stdin", leak), master), "web")
		})
	}
}

func TestRotateChangesNothingWhereItCannot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config, pam, cause string
		byKey              bool
		// saves is set where the new secret is saved, and then taken back.
		saves bool
	}{
		"no terminal":      {config: "PermitTTY no", cause: "no terminal"},
		"forced command":   {config: "ForceCommand echo hello", cause: "forced command"},
		"passwd forbidden": {pam: "password required pam_deny.so", cause: "may not change it"},
		"stricter rules":   {pam: "password required pam_unix.so sha512 minlen=100", cause: "refused the new password", saves: true},
		"keys elsewhere":   {config: "AuthorizedKeysFile .ssh/kept", byKey: true, cause: "not in ~/.ssh/authorized_keys"},
		"a copy is read":   {config: "AuthorizedKeysFile .ssh/kept", byKey: true, cause: "new key (ssh-ed25519) failed", saves: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, server := newUser(t), testrig.StartSSHD(t, c.config)
			entry, keys := login("web", server, server.User), server.User.AuthorizedKeys()
			if c.pam != "" {
				server.PasswordRules(c.pam)
			}
			if key := testrig.NewKey(t, ""); c.byKey {
				entry = keyLogin("web", server.Addr, server.User, key, "")
				must(t, os.WriteFile(filepath.Join(filepath.Dir(keys), "kept"), ssh.MarshalAuthorizedKey(key.Public), 0o644))
				if c.saves {
					server.Authorize(server.User, key.Public)
				}
			}
			u.writeVault(entry)
			vaultBefore, keysBefore := u.read(u.paths.DefaultVault), u.read(keys)

			said := u.rotate(255, "web")
			wantText(t, said, c.cause)
			wantText(t, said, "nothing was changed")
			if u.read(keys) != keysBefore || u.stored("web").Rotation.Unfinished() || !c.saves && u.read(u.paths.DefaultVault) != vaultBefore {
				t.Error("something was changed")
			}
			u.unlock()
			u.wantLogins("web")
		})
	}
}

func TestRotateTellsOfAnOldKeyThatStillLogsIn(t *testing.T) {
	t.Parallel()
	u, key := newUser(t), testrig.NewKey(t, "")
	server := testrig.StartSSHD(t, "AuthorizedKeysFile .ssh/authorized_keys .ssh/kept")
	server.Authorize(server.User, key.Public)
	kept := filepath.Join(server.User.Home, ".ssh", "kept")
	must(t, os.WriteFile(kept, ssh.MarshalAuthorizedKey(key.Public), 0o644))
	u.writeVault(keyLogin("web", server.Addr, server.User, key, ""))
	wantText(t, u.rotate(255, "web"), "still logs in")
	wantText(t, u.expect(1, u.command("cofre", "doctor", "--password-stdin"), master), "`cofre rotate web` to finish")
	must(t, os.Remove(kept))
	wantText(t, u.rotate(0, "web"), "this finishes it")
}

func TestRotateTriesAnotherPasswordForPwquality(t *testing.T) {
	t.Parallel()
	if modules, _ := filepath.Glob("/lib/*/security/pam_pwquality.so"); len(modules) == 0 {
		testrig.Need(t, "pam_pwquality.so")
	}
	for _, rules := range []string{"retry=3 dcredit=-8 ocredit=-8 maxclassrepeat=2", "retry=1 minlen=40"} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			u, server := newUser(t), testrig.StartSSHD(t)
			server.PasswordRules("password requisite pam_pwquality.so dictcheck=0 "+rules, "password required pam_unix.so use_authtok sha512")
			u.writeVault(login("web", server, server.User))
			u.rotate(0, "web")
			if stored := u.stored("web"); stored.Password.Reveal() == server.User.Password || stored.Rotation.Unfinished() {
				t.Error("the rotation did not finish")
			}
			if failed := server.FailedPasswords(); failed > 0 {
				t.Errorf("%d logins failed", failed)
			}
			u.unlock()
			u.wantLogins("web")
		})
	}
}

func TestRotateSurvivesAnotherWriter(t *testing.T) {
	t.Parallel()
	for name, linkFails := range map[string]bool{"alone": false, "and a failed link": true} {
		t.Run(name, func(t *testing.T) {
			u, server := newUser(t), testrig.StartSSHD(t)
			script := filepath.Join(server.Dir, "wait")
			must(t, os.WriteFile(script, []byte("#!/bin/sh\n: >$0.busy\nuntil [ -e $0.done ]; do /bin/sleep 0.05; done\n"), 0o755))
			server.PasswordRules("password requisite pam_unix.so sha512", "password required pam_exec.so quiet "+script)
			relay, web, root := testrig.StartRelay(t, server.Addr, 0), login("web", server, server.User), login("root", server, server.Root)
			web.URL = relay.Addr
			u.writeVault(web)

			cmd := u.rotateCommand("web")
			must(t, cmd.Start())
			testrig.Eventually(t, "the password changes", func() bool { return paths.Exists(script + ".busy") })
			wantText(t, u.rotate(1, "web"), "under way")
			u.writeVault(web, root) // as a sync from elsewhere would
			if linkFails {
				relay.After(1, relay.Drop)
				relay.Drop()
			}
			must(t, os.WriteFile(script+".done", nil, 0o644))
			err := cmd.Wait()
			rescued, _ := filepath.Glob(u.paths.DefaultVault + ".rescue-*")
			if (err != nil) != linkFails || (len(rescued) == 1) != linkFails {
				t.Fatalf("got %v, and the copies %q", err, rescued)
			}
			works := []string{"web", "root"}
			if linkFails {
				must(t, os.Rename(rescued[0], u.paths.DefaultVault))
				u.rotate(0, "web")
				works = works[:1]
			}
			u.unlock()
			u.wantLogins(works...)
		})
	}
}

func TestRotateKeySurvivesAnOlderVaultComingBack(t *testing.T) {
	t.Parallel()
	u, server, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	relay := testrig.StartRelay(t, server.Addr, 0)
	u.writeVault(keyLogin("web", relay.Addr, server.User, key, ""))
	older, oldKey := u.read(u.paths.DefaultVault), publicLine(t, u.stored("web"))
	var struck atomic.Bool
	var watch func()
	watch = func() {
		if keys, _ := os.ReadFile(server.User.AuthorizedKeys()); bytes.Contains(keys, []byte(oldKey)) {
			relay.After(1, watch)
		} else {
			struck.Store(os.WriteFile(u.paths.DefaultVault, []byte(older), 0o600) == nil)
		}
	}
	relay.After(1, watch)
	u.rotate(0, "web")
	if !struck.Load() {
		t.Fatal("the older vault never came back")
	}
	u.unlock()
	u.wantLogins("web")
}

func TestRotateAgainReachesAnAliasThatWasAway(t *testing.T) {
	t.Parallel()
	u, server, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	relay := testrig.StartRelay(t, server.Addr, 0)
	alias := login("password-alias", server, server.User)
	alias.URL = relay.Addr
	u.writeVault(login("password", server, server.User), alias,
		keyLogin("key", server.Addr, server.User, key, ""), keyLogin("key-alias", relay.Addr, server.User, key, ""))
	for _, name := range []string{"password", "key"} {
		relay.After(1, relay.Drop)
		wantText(t, u.rotate(0, name), `could not reach "`+name+`-alias"`)
		u.rotate(0, name)
	}
	u.unlock()
	u.wantLogins("password", "password-alias", "key", "key-alias")
}

func TestRotateSparesWhatElseThePasswordServes(t *testing.T) {
	t.Parallel()
	u, bastion, inner := newUser(t), testrig.StartSSHD(t), testrig.StartSSHD(t)
	inner.SetPassword(&inner.User, bastion.User.Password)
	behind, byAgent, sudoer := login("behind", inner, inner.User), login("by-agent", bastion, bastion.User), login("sudoer", inner, inner.Root)
	behind.Attributes = map[string]string{"cofre.jump": "bastion"}
	byAgent.Attributes = map[string]string{"cofre.auth": "key"}
	sudoer.Attributes = map[string]string{"cofre.sudo-from": "bastion"}
	u.writeVault(login("bastion", bastion, bastion.User), sudoer)
	wantText(t, u.rotate(1, "bastion"), `"sudoer", at another address, takes its sudo password`)

	u.writeVault(login("bastion", bastion, bastion.User), behind, sudoer)
	wantText(t, u.rotate(1, "behind"), `"bastion", a jump host that may be the same account`)

	u.writeVault(login("bastion", bastion, bastion.User), behind, byAgent)
	wantText(t, u.expect(2, u.command("cofre", "rotate", "bastion", "--password-stdin"), master), "--yes")
	wantText(t, u.rotate(1, "by-agent"), "ssh-keygen")
	wantText(t, u.rotate(0, "bastion"), `still in "cofre/behind", "cofre/by-agent"`)
	u.unlock()
	if u.wantLogins("behind"); bastion.FailedPasswords()+inner.FailedPasswords() > 0 {
		t.Error("a login failed")
	}
}

func TestPromise6RotateSparesAnotherMachineAtTheSameAddress(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	old := server.User.Password
	at := func(title, password string, attributes map[string]string) kdbxtest.Entry {
		return kdbxtest.Entry{Title: title, URL: server.Addr, UserName: server.User.Name, Password: password, Attributes: attributes}
	}
	others := []kdbxtest.Entry{
		at("office", "canary-of-the-office", nil),
		at("pinned", old, map[string]string{"cofre.hostkey": "SHA256:" + strings.Repeat("A", 43)}),
		at("broken", old, map[string]string{"cofre.jump": "gone"}),
	}
	u.writeVault(append(others, at("home", old, nil))...)
	wantText(t, u.rotate(0, "home"), `did not change "office", "pinned"`)
	for _, other := range others {
		if u.stored(other.Title).Password.Reveal() != other.Password {
			t.Errorf("%s has lost its password", other.Title)
		}
	}
}

func TestPromise6RotateBehindAJumpHostWithTheSamePassword(t *testing.T) {
	t.Parallel()
	for name, oneAccount := range map[string]bool{"one account": true, "two accounts": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, bastion := newUser(t), testrig.StartSSHD(t)
			old, inner := bastion.User.Password, bastion
			if !oneAccount {
				inner = testrig.StartSSHD(t)
				inner.SetPassword(&inner.User, old)
			}
			behind := login("behind", inner, inner.User)
			behind.Attributes = map[string]string{"cofre.jump": "bastion"}
			u.writeVault(login("bastion", bastion, bastion.User), behind)
			u.rotate(0, "behind")
			if got := u.stored("bastion"); got.Rotation.Unfinished() || (got.Password.Reveal() != old) != oneAccount {
				t.Error("the jump host's entry holds the wrong password")
			}
			u.unlock()
			if u.wantLogins("behind"); !oneAccount && bastion.FailedPasswords() > 0 {
				t.Error("another account was sent the new password")
			}
		})
	}
}

func TestRotateKeyBehindAJumpHostWithTheSameHome(t *testing.T) {
	t.Parallel()
	u, server, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	behind := keyLogin("behind", server.Addr, server.User, key, "")
	behind.Attributes = map[string]string{"cofre.jump": "bastion"}
	u.writeVault(keyLogin("bastion", server.Addr, server.User, key, ""), behind)
	wantText(t, u.rotate(0, "behind"), `saved in "behind", "bastion"`)
}

// dropAfterLogins makes the relay fail once the server has had that many logins, until relay.After(0, nil).
func dropAfterLogins(relay *testrig.Relay, server *testrig.Server, logins int) {
	relay.After(1, func() {
		if server.Logins() >= logins {
			relay.Drop()
		}
		dropAfterLogins(relay, server, logins)
	})
}

func withAttributes(entry kdbxtest.Entry, pairs ...string) kdbxtest.Entry {
	entry.Attributes = make(map[string]string)
	for pair := range slices.Chunk(pairs, 2) {
		entry.Attributes[pair[0]] = pair[1]
	}
	return entry
}

const pendingPassword, pendingValue = "cofre-pending-password", "the-pending-canary-7Qx"

func TestPromise6AnInterruptedRotationBehindAJumpHostIsFinished(t *testing.T) {
	t.Parallel()
	for name, oneAccount := range map[string]bool{"one account": true, "two accounts": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, outer, inner := newUser(t), testrig.StartSSHD(t), testrig.StartSSHD(t)
			relay := testrig.StartRelay(t, outer.Addr, 0)
			bastion := withAttributes(login("bastion", outer, outer.User), pendingPassword, pendingValue)
			web := withAttributes(login("web", inner, inner.User), pendingPassword, pendingValue, "cofre.jump", "bastion")
			bastion.URL, web.Password = relay.Addr, bastion.Password
			u.writeVault(bastion, web)
			if inner.SetPassword(&inner.User, pendingValue); oneAccount {
				outer.SetPassword(&outer.User, pendingValue)
			}

			wantText(t, u.rotate(1, "bastion"), "`cofre rotate web`")
			dropAfterLogins(relay, inner, 1)
			wantText(t, u.rotate(255, "web"), "`cofre rotate web` again to finish")
			relay.After(0, nil)
			u.rotate(0, "web")
			for name, want := range map[string]string{"bastion": outer.User.Password, "web": pendingValue} {
				if got := u.stored(name); got.Rotation.Unfinished() || got.Password.Reveal() != want {
					t.Errorf("%s holds the wrong password", name)
				}
			}
		})
	}
}

func TestPromise6APendingPasswordIsDroppedOnlyAfterALogin(t *testing.T) {
	t.Parallel()
	u, here, there := newUser(t), testrig.StartSSHD(t), testrig.StartSSHD(t)
	u.writeVault(withAttributes(login("here", here, here.User), pendingPassword, pendingValue),
		withAttributes(login("there", there, there.User), pendingPassword, pendingValue))
	here.SetPassword(&here.User, pendingValue)
	there.SetPassword(&there.User, pendingValue)
	wantText(t, u.rotate(0, "here"), `saved in "here", "there"`)
}

func TestPromise6ARotationWaitsForThatOfItsJumpHost(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	u.writeVault(withAttributes(login("bastion", server, server.User), pendingPassword, pendingValue),
		withAttributes(login("web", server, server.User), "cofre.jump", "bastion"))
	wantText(t, u.rotate(1, "web"), "`cofre rotate bastion`")
	u.rotate(0, "bastion")
	u.rotate(0, "web")
	u.unlock()
	u.wantLogins("web")
}

func TestPromise6AnAliasKeepsThePendingPasswordThatLogsIn(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testrig.StartSSHD(t)
	server.PasswordRules("password required pam_unix.so sha512 minlen=100")
	web := login("web", server, server.User)
	alias := withAttributes(login("alias", server, server.User), pendingPassword, web.Password)
	alias.URL, alias.Password = testrig.StartRelay(t, server.Addr, 0).Addr, "an earlier one"
	web.Password = alias.Password
	u.writeVault(web, alias)
	u.asOwner(0, "set web password", server.User.Password)
	u.rotate(255, "web")
	u.unlock()
	u.wantLogins("alias")
}

func TestPromise6TheOldKeyStaysUntilTheJumpHostHasAnswered(t *testing.T) {
	t.Parallel()
	u, server, key, fresh := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, ""), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	server.Authorize(server.User, fresh.Public)
	relay := testrig.StartRelay(t, server.Addr, 0)
	u.writeVault(keyLogin("bastion", relay.Addr, server.User, key, ""),
		withAttributes(keyLogin("web", server.Addr, server.User, key, ""), "cofre.jump", "bastion", "cofre-pending-key", string(fresh.File)))
	dropAfterLogins(relay, server, 2)
	wantText(t, u.rotate(255, "web"), "again to finish")
	relay.After(0, nil)
	wantText(t, u.rotate(0, "web"), `saved in "web", "bastion"`)
	u.unlock()
	u.wantLogins("web")
}

func TestPromise6AJumpHostKeepsItsKeyFromTheAgent(t *testing.T) {
	t.Parallel()
	for name, oneHome := range map[string]bool{"one home": true, "two homes": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, outer, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
			outer.Authorize(outer.User, key.Public)
			inner, status := outer, 1
			if !oneHome {
				inner, status = testrig.StartSSHD(t), 0
				inner.Authorize(inner.User, key.Public)
			}
			u.env = append(u.env, "SSH_AUTH_SOCK="+testrig.StartAgent(t, key.Private))
			u.writeVault(kdbxtest.Entry{Title: "bastion", URL: outer.Addr, UserName: outer.User.Name},
				withAttributes(keyLogin("web", inner.Addr, inner.User, key, ""), "cofre.jump", "bastion"))
			u.wantRotationToEnd(status, "web")
		})
	}
}

func TestPromise6AJumpHostThatTakesNoEd25519KeyKeepsItsLogin(t *testing.T) {
	t.Parallel()
	keys := testrig.NewKeys(t)
	ed25519, ecdsa, rsa := keys[0], keys[1], keys[2]
	for name, c := range map[string]struct {
		key                                   testrig.Key
		twoHomes, byAgent, otherUser, resumed bool
		status                                int
		want                                  string
	}{
		"RSA":          {key: rsa, want: `saved in "web", "bastion"`},
		"ECDSA":        {key: ecdsa, want: `saved in "web", "bastion"`},
		"two homes":    {key: ecdsa, twoHomes: true, want: `still in "cofre/bastion"`},
		"by agent":     {key: ecdsa, byAgent: true, status: 1, want: "same key and authorized_keys"},
		"another user": {key: ecdsa, otherUser: true, status: 1, want: "same key and authorized_keys"},
		"two users":    {key: ecdsa, otherUser: true, twoHomes: true, want: `still in "cofre/bastion"`},
		"resumed":      {key: ecdsa, resumed: true, status: 1, want: "of another type"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, inner := newUser(t), testrig.StartSSHD(t)
			inner.Authorize(inner.User, c.key.Public)
			config := []string{"PubkeyAcceptedAlgorithms -ssh-ed25519"}
			if !c.twoHomes {
				config = append(config, "StrictModes no", "AuthorizedKeysFile "+inner.User.AuthorizedKeys())
			}
			outer := testrig.StartSSHD(t, config...)
			account := outer.User
			if c.otherUser {
				account = outer.Root
			}
			outer.Authorize(account, c.key.Public)
			bastion := keyLogin("bastion", outer.Addr, account, c.key, "")
			web := withAttributes(keyLogin("web", inner.Addr, inner.User, c.key, ""), "cofre.jump", "bastion")
			if c.byAgent {
				bastion.Attachments, u.env = nil, append(u.env, "SSH_AUTH_SOCK="+testrig.StartAgent(t, c.key.Private))
			}
			if c.resumed {
				web.Attributes["cofre-pending-key"] = string(ed25519.File)
			}
			u.writeVault(bastion, web)
			before := u.read(inner.User.AuthorizedKeys())

			wantText(t, u.wantRotationToEnd(c.status, "web"), c.want)
			if changed := u.read(inner.User.AuthorizedKeys()) != before; changed != (c.status == 0) {
				t.Errorf("authorized_keys has changed: %v", changed)
			}
		})
	}
}

func TestRotateGuardsAnAliasToo(t *testing.T) {
	t.Parallel()
	u, server, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	other := testrig.StartRelay(t, server.Addr, 0).Addr
	alias, certified := login("alias", server, server.User), keyLogin("certified", other, server.User, key, "")
	alias.URL, certified.Attachments["id-cert.pub"] = other, []byte("a certificate")
	u.writeVault(login("password", server, server.User), alias, withAttributes(login("sudoer", server, server.Root), "cofre.sudo-from", "alias"),
		keyLogin("key", server.Addr, server.User, key, ""), certified)
	keys := u.read(server.User.AuthorizedKeys())
	wantText(t, u.rotate(1, "password"), `takes its sudo password from "alias"`)
	wantText(t, u.rotate(1, "key"), `"certified" has a certificate`)
	if u.read(server.User.AuthorizedKeys()) != keys || u.stored("key").Rotation.Unfinished() || u.stored("alias").Password.Reveal() != alias.Password {
		t.Error("something was changed")
	}
}

func TestRotateRefusesAKeyWithACertificate(t *testing.T) {
	t.Parallel()
	u, server, key := newUser(t), testrig.StartSSHD(t), testrig.NewKey(t, "")
	server.Authorize(server.User, key.Public)
	web := keyLogin("web", server.Addr, server.User, key, "")
	web.Attachments["id-cert.pub"] = []byte("a certificate")
	u.writeVault(web)
	wantText(t, u.rotate(1, "web"), "revoke")
}

func TestRotateOverTheSecretServiceSaysWhatToDo(t *testing.T) {
	d := newDesktop(t)
	d.startKeePassXC(testrig.KeePassXCOptions{}, login("web", d.server, d.server.User))
	wantText(t, d.rotate(1, "web"), "cofre use FILE")
	if d.server.Logins() > 0 {
		t.Error("the server was reached")
	}
}

// Each save of the vault lies between two things that are sent to the server,
// so a fault at each of those is a fault at every step.
func TestPromise6NoLoginIsLostInARotation(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		byKey, kill bool
		stride      int
	}{
		"password, killed":       {kill: true, stride: 1},
		"password, link dropped": {stride: 1},
		// Each step of a key's rotation takes a dozen messages or more.
		"key, killed":       {byKey: true, kill: true, stride: 3},
		"key, link dropped": {byKey: true, stride: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, server, key := newUser(t), testrig.StartSSHD(t, "MaxStartups 100"), testrig.NewKey(t, "")
			relay := testrig.StartRelay(t, server.Addr, 0)
			entry := login("web", server, server.User)
			if c.byKey {
				server.Authorize(server.User, key.Public)
				entry = keyLogin("web", server.Addr, server.User, key, "")
			}
			alias := entry
			entry.URL, alias.Title = relay.Addr, "alias"
			u.writeVault(entry, alias)
			u.unlock()

			var resumed int
			for step := 1; ; step += c.stride {
				must(t, os.WriteFile(u.paths.LoginMemory(), []byte("{}"), 0o600)) // or the earlier steps would spend the login budget
				before := u.stored("web")
				var struck atomic.Bool
				var said bytes.Buffer
				cmd, started := u.rotateCommand("web"), make(chan struct{})
				cmd.Stderr = &said
				relay.After(step, func() {
					<-started
					if struck.Store(true); c.kill {
						_ = cmd.Process.Kill() // it may have ended
					} else {
						relay.Drop()
					}
				})
				must(t, cmd.Start())
				close(started)
				err := cmd.Wait()
				relay.After(0, nil)
				if !struck.Load() {
					must(t, err)
					t.Logf("%d steps, of which %d left a rotation to finish", step, resumed)
					break
				}

				testrig.Eventually(t, "passwd ends", func() bool { return !server.Running("passwd") })
				relay.Drop()
				u.unlock() // starts new pools, whose first logins do not wait for the login budget
				u.wantLogins("web", "alias")
				if u.stored("web").Rotation.Unfinished() {
					resumed++
					wantText(t, u.rotate(0, "web"), "this finishes it")
					err = nil
				}
				relay.Drop()
				now := u.stored("web")
				changed := now.Password.Reveal() != before.Password.Reveal() || now.Key.Reveal() != before.Key.Reveal()
				if now.Rotation.Unfinished() || err == nil && !changed || c.byKey && u.read(server.User.AuthorizedKeys()) != publicLine(t, now)+"\n" {
					t.Fatalf("after a fault at step %d, the job is not done: %s", step, &said)
				}
			}
			if u.wantLogins("web", "alias"); resumed < 3 {
				t.Errorf("only %d faults fell inside a rotation", resumed)
			}
		})
	}
}

func TestRotateKeyUpdatesAnAliasThatAlsoNeedsAPassword(t *testing.T) {
	t.Parallel()
	for _, methods := range []string{"publickey,password", "password,publickey"} {
		t.Run(methods, func(t *testing.T) {
			t.Parallel()
			u, key, inside := newUser(t), testrig.NewKey(t, ""), testrig.StartSSHD(t)
			inside.Authorize(inside.User, key.Public)
			outside := testrig.StartSSHD(t, "AuthenticationMethods "+methods, "StrictModes no", "AuthorizedKeysFile "+inside.User.AuthorizedKeys())
			u.writeVault(keyLogin("web", inside.Addr, inside.User, key, ""),
				withAttributes(keyLogin("public", outside.Addr, outside.User, key, outside.User.Password), "cofre.auth", "key+password"))
			wantText(t, u.rotate(0, "web"), `saved in "web", "public"`)
			u.unlock()
			u.wantLogins("web", "public")
		})
	}
}

func TestPromise6AJumpHostThatWantsThePasswordFirstKeepsItsKey(t *testing.T) {
	t.Parallel()
	for name, oneHome := range map[string]bool{"one home": true, "two homes": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, key := newUser(t), testrig.NewKey(t, "")
			outer, inner := testrig.StartSSHD(t, "AuthenticationMethods password,publickey"), testrig.StartSSHD(t)
			inner.Authorize(inner.User, key.Public)
			status := 0
			if oneHome {
				outer, status = testrig.StartSSHD(t, "AuthenticationMethods password,publickey", "StrictModes no",
					"AuthorizedKeysFile "+inner.User.AuthorizedKeys()), 1
			} else {
				outer.Authorize(outer.User, key.Public)
			}
			u.writeVault(withAttributes(keyLogin("bastion", outer.Addr, outer.User, key, outer.User.Password), "cofre.auth", "key+password"),
				withAttributes(keyLogin("web", inner.Addr, inner.User, key, ""), "cofre.jump", "bastion"))
			u.wantRotationToEnd(status, "web")
		})
	}
}

func TestRotateEndsWhereThePasswordGoesWithACode(t *testing.T) {
	t.Parallel()
	const seed = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	for name, refuses := range map[string]bool{"passwd takes it": false, "passwd refuses all": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, server := newUser(t), testrig.StartSSHD(t, "KbdInteractiveAuthentication yes", "UsePAM yes")
			server.RequireCode(seed, 1, true)
			status := 0
			if refuses {
				status = 255
				server.PasswordRules("password required pam_unix.so sha512 minlen=100")
			}
			u.writeVault(withAttributes(login("web", server, server.User), pendingPassword, pendingValue, "otp", "otpauth://totp/x?period=1&secret="+seed))
			u.rotate(status, "web")
			if got := u.stored("web"); got.Rotation.Unfinished() || (got.Password.Reveal() == server.User.Password) != refuses {
				t.Error("the rotation did not end")
			}
		})
	}
}
