package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

func TestScanFindsAndScrubs(t *testing.T) {
	const current, past, typed = "now-canary-41c7", "old-canary-88e2", "typed-canary-07b3"
	u := newUser(t)
	run := func(status int, args ...string) string {
		t.Helper()
		out := u.expect(status, u.command("cofre", append([]string{"scan", "--password-stdin"}, args...)...), master, typed)
		if strings.Contains(out, "canary") {
			t.Errorf("a value was shown:\n%s", out)
		}
		return out
	}
	write := func(name, text string) {
		path := filepath.Join(u.paths.Home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	write("notes", typed)
	wantText(t, u.expect(1, u.command("cofre", "scan", "--password-stdin", "--prompt", "notes"), typed), "notes:1: (typed value)")

	u.writeVault(
		kdbxtest.Entry{Title: "web", URL: "u@127.0.0.1", Password: current, History: []kdbxtest.Entry{{Title: "web", Password: past}}},
		kdbxtest.Entry{Title: "printer", Password: "summer"},
		kdbxtest.Entry{Group: "private", Title: "bank", Password: "bank-canary-3d10"},
	)
	out := run(0)
	wantText(t, out, "found nothing")
	wantText(t, out, "skipped the weak values of printer")
	wantText(t, run(3, "missing"), "could not read missing")

	write(".claude/projects/p/s.jsonl", "{}\n"+`{"text":"summer `+past+`"}`)
	if out = run(1); !strings.Contains(out, "web (a past value)") || strings.Contains(out, "cofre rotate") {
		t.Errorf("a past value needs no rotation:\n%s", out)
	}
	write(".claude.json", `{"history":"bank-canary-3d10"}`)
	wantText(t, run(1), "bank: by hand")
	write(".claude.json", "{}")
	write(".bash_history", "login "+current+" "+typed)
	write("app/.env", "A="+current)
	out = run(1)
	wantText(t, out, "s.jsonl:2: web")
	wantText(t, out, "cofre rotate web")
	wantText(t, run(1, "--json", "--prompt"), `"entry":"(typed value)"`)
	wantText(t, run(2, "--scrub"), "--yes")
	wantText(t, run(1, "--scrub", "--yes", "app"), "may need the secret")
	wantText(t, run(0, "--scrub", "--yes"), "scrubbed 2 files")
	run(0)
	got, err := os.ReadFile(filepath.Join(u.paths.Home, ".claude/projects/p/s.jsonl"))
	must(t, err)
	wantText(t, string(got), `{"text":"summer COFRE_MASKED_000000000000"}`)
}

func TestScanOverTheSecretService(t *testing.T) {
	const password = "service-canary-52aa"
	home := testrig.NewHome(t)
	keyring := testrig.StartGnomeKeyring(t, testrig.StartBus(t, home))
	keyring.Store("web", password, map[string]string{"Title": "web", "URL": "u@127.0.0.1"})
	u := &user{t: t, env: home.Env()}
	u.paths.Home = home.Dir
	must(t, os.WriteFile(filepath.Join(home.Dir, ".bash_history"), []byte(password), 0o600))
	u.expect(0, u.command("cofre", "use", "secret-service"))
	out := u.expect(1, u.command("cofre", "scan"))
	wantText(t, out, ".bash_history:1: web")
	wantText(t, out, "no past passwords")
}
