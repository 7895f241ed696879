package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"cofre/broker/audit"
	"cofre/internal/config"
	"cofre/internal/secret"
	"cofre/policy/policytest"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/kdbx"
)

// stored has the files that the programs of release 0.1 wrote. Its known_hosts is tested in sshexec.
const stored = "testdata/stored/0.1/"

func TestPromise6AStoredVaultOpensWhole(t *testing.T) {
	t.Parallel()
	source := kdbx.Source{Path: filepath.Join(t.TempDir(), "cofre.kdbx")}
	must(t, os.WriteFile(source.Path, []byte(page(t, stored+"cofre.kdbx")), 0o600))
	for range 2 { // as it was, and as this version saves it
		file, err := kdbx.Edit(source, secret.New("stored-master"))
		must(t, err)
		catalog := file.Catalog()
		read := func(name string) (*vault.Entry, vault.Credential) {
			entry, err := catalog.Lookup(name)
			must(t, err)
			credential, err := entry.Credential(t.Context())
			must(t, err)
			return entry, credential
		}
		web, password := read("web")
		production, key := read("Produção")
		_, pin := read("cofre")
		public, err := sshexec.PublicKey(key.Key, key.Password)
		must(t, err)
		past := file.Past(web.ID)
		rules, err := policytest.NewRules("ask", []string{"touch *", "sleep *"}, nil, []string{"reboot"})
		must(t, err)
		rules.Sudo, rules.Ask = "", nil

		for _, c := range []struct{ got, want any }{
			{len(catalog.Servers()), 2},
			{web.Address.String(), "deploy@127.0.0.1:38787"},
			{web.Settings, vault.Settings{Description: "the shop's web server", Rules: rules.Rules}},
			{password.Password.Reveal(), "first-password-1"},
			{past[len(past)-1].Password.Reveal(), "second-password-2"},
			{production.Jump == web && production.Problem() == nil, true},
			{production.Settings.HostKeys, []string{"SHA256:s2NdYI2O2twOIyxoXZH0Zclql6XkGSq6mwgFOg8bWYM"}},
			{ssh.FingerprintSHA256(public), "SHA256:/wk9g3rvqKJP2vhuHVIoDp1lLzYhvPuQyNlwGEqRcQg"},
			{sshexec.CheckKey(key.Key, key.Password), nil},
			{pin.Password.Reveal(), "approval-pin-1"},
		} {
			if !reflect.DeepEqual(c.got, c.want) {
				t.Errorf("got %+v, want %+v", c.got, c.want)
			}
		}
		must(t, file.Save())
	}
}

func TestPromise6AStoredConfigOpensWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.paths.Config = filepath.Join(repository, stored, "config.toml")
	got, err := config.Load(u.paths)
	must(t, err)
	if want := (config.Config{Choice: config.Choice{Vault: "/home/owner/.local/share/cofre/cofre.kdbx"}, Chosen: true, IdleLock: 30 * time.Minute}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPromise6AStoredAuditLogOpensWhole(t *testing.T) {
	t.Parallel()
	u, log := newUser(t), page(t, stored+"audit.jsonl")
	must(t, os.MkdirAll(u.paths.State, 0o700))
	must(t, os.WriteFile(u.paths.Audit(), []byte(log), 0o600))
	if got := u.expect(0, u.command("cofre", "log", "--json")); got != log {
		t.Errorf("the records are:\n%s", got)
	}
	table := u.expect(0, u.command("cofre", "log"))
	for _, want := range []string{"echo COFRE_MASKED_0cf9f487494c", `‹\xff›`, "reboot", "mkdir new", "124"} {
		wantText(t, table, want)
	}
	for line := range strings.Lines(log) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.DisallowUnknownFields()
		must(t, decoder.Decode(new(audit.Record)))
	}
}
