package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

// An operator is an agent with bash, and one server under several entries.
type operator struct {
	*user
	server *testrig.Server
}

// newOperator has the entries a and b with the default settings, and one for each other setting.
func newOperator(t *testing.T, entries ...kdbxtest.Entry) *operator {
	o := &operator{newUser(t), testrig.StartSSHD(t)}
	for name, settings := range map[string]map[string]string{
		"a": nil, "b": nil,
		"free":   {"cofre.download": "yes"},
		"reader": {"cofre.download": "yes", "cofre.policy": "read-only"},
		"asker":  {"cofre.download": "yes", "cofre.policy": "ask"},
	} {
		entry := login(name, o.server, o.server.User)
		entry.Attributes = settings
		entries = append(entries, entry)
	}
	o.writeVault(entries...)
	o.unlock()
	o.env = append(o.env, "REMOTE="+o.server.User.Home, "RSYNC_RSH=cofre-ssh", "GIT_SSH_COMMAND=cofre-ssh", "GIT_CONFIG_NOSYSTEM=1")
	return o
}

func (o *operator) run(status int, script string) string {
	o.t.Helper()
	return o.expect(status, o.command("/bin/bash", "-eo", "pipefail", "-c", script))
}

// fails is run for a stock tool, whose status is its own.
func (o *operator) fails(line, why string) string {
	o.t.Helper()
	said := o.run(0, "if "+line+"; then exit 1; fi")
	wantText(o.t, said, why)
	return said
}

// approve approves the request that a command said it waits for.
func (o *operator) approve(said string) {
	o.t.Helper()
	id := regexp.MustCompile(`cofre approve (\w+)`).FindStringSubmatch(said)
	if id == nil {
		o.t.Fatalf("no request in: %s", said)
	}
	o.expect(0, o.command("cofre", "approve", id[1], "--password-stdin"), master)
}

// allowed runs a line, and approves it if the policy asks. Which restores it asks about is for the policy's tests.
func (o *operator) allowed(line string) {
	o.t.Helper()
	if said, err := o.command("/bin/bash", "-o", "pipefail", "-c", line).CombinedOutput(); err != nil {
		o.approve(string(said))
		o.run(0, line)
	}
}

// A shop is a database of users, with the commands that move it.
type shop struct {
	*testrig.Database
	// dump and load take the name of a database.
	dump, load string
	// sealed is a dump that cofre cannot open, and unseal loads that.
	sealed, unseal string
	checksum       string
}

func (s shop) fill() {
	var rows []string
	for i := range 500 {
		rows = append(rows, fmt.Sprintf(`(%d, 'João %[1]d', '$2y$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17l%03[1]d')`, i))
	}
	s.SQL("shop", "CREATE TABLE users (id int PRIMARY KEY, name text, password text); INSERT INTO users VALUES "+strings.Join(rows, ","))
}

func TestPromise6MariaDBDumps(t *testing.T) {
	t.Parallel()
	db := testrig.StartMariaDB(t)
	db.SQL("mysql", "CREATE DATABASE shop CHARSET utf8mb4; CREATE DATABASE copy")
	admin := strings.Join(db.Admin, " ")
	testDumps(t, shop{
		Database: db, dump: "mysqldump " + admin, load: "mysql " + admin,
		checksum: "SET NAMES utf8mb4; SELECT count(*), md5(group_concat(id, name, password ORDER BY id)) FROM users;",
	})
}

func TestPromise6PostgreSQLDumps(t *testing.T) {
	t.Parallel()
	db := testrig.StartPostgreSQL(t)
	db.SQL("postgres", "CREATE DATABASE shop; CREATE DATABASE copy")
	admin := strings.Join(db.Admin, " ")
	testDumps(t, shop{
		Database: db, dump: "pg_dump " + admin, load: "psql -q " + admin,
		sealed: "pg_dump -Fc " + admin, unseal: "pg_restore " + admin + " -d",
		checksum: "SELECT count(*), md5(string_agg(id || name || password, ',' ORDER BY id)) FROM users;",
	})
}

func testDumps(t *testing.T, s shop) {
	s.fill()
	want, o := s.SQL("shop", s.checksum), newOperator(t)
	o.env = append(o.env, "DUMP="+s.dump+" shop", "LOAD="+s.load+" copy", "SEALED="+s.sealed+" shop", "UNSEAL="+s.unseal+" copy")
	const empty = `test ! -s f`
	type way struct{ take, nothingCame, restore string }
	ways := []way{
		{`cofre-ssh a "$DUMP" >f`, empty, `cofre-ssh b "$LOAD" <f`},
		{`cofre-ssh a "$DUMP" | gzip >f`, `test -z "$(zcat f)"`, `zcat f | cofre-ssh b "$LOAD"`},
		{`cofre-ssh -o f a "$DUMP"`, `test ! -e f`, `cofre-ssh b "$LOAD" <f`},
		{`cofre-ssh a "$DUMP | gzip" >f`, empty, `cofre-ssh b "gunzip | $LOAD" <f`},
		{`cofre-ssh a "$DUMP" | tee f | cofre-ssh b "$LOAD"`, empty, ""},
	}
	if s.sealed != "" {
		ways = append(ways, way{`cofre-ssh a "$SEALED" >f`, empty, `cofre-ssh b "$UNSEAL" <f`})
	}
	wantCopy := func(after string) {
		t.Helper()
		if got := s.SQL("copy", s.checksum); got != want {
			t.Errorf("after %s, the checksum is %q, want %q", after, got, want)
		}
	}
	for _, w := range ways {
		s.SQL("copy", "DROP TABLE IF EXISTS users")
		said := o.run(251, "rm -f f; "+w.take)
		if strings.Contains(said, "cut off") || !strings.Contains(said, "--masked") {
			t.Errorf("%s said: %s", w.take, said)
		}
		o.run(0, w.nothingCame)
		o.approve(said)
		if w.restore == "" {
			// The restore asks once the dump reaches it, and that run uses up the dump's approval.
			o.approve(o.fails(w.take, "nothing ran"))
			o.approve(o.run(251, w.take))
		}
		o.run(0, w.take)
		if w.restore != "" {
			o.allowed(w.restore)
		}
		wantCopy(w.take)
	}

	// A masked dump is refused before the restore starts.
	o.run(0, `cofre-ssh --masked a "$DUMP" | gzip >masked.gz; zgrep -q COFRE_MASKED_ masked.gz`)
	for _, restore := range []string{`cofre-ssh b "gunzip | $LOAD" <masked.gz`, `cofre-ssh b "$LOAD" < <(zcat masked.gz)`} {
		wantText(t, o.run(252, restore), "nothing ran")
		wantCopy(restore)
	}

	s.SQL("copy", "DROP TABLE users")
	o.allowed(`cofre-ssh free "$DUMP" | cofre-ssh b "$LOAD"`)
	wantCopy("cofre.download = yes")
}

const dotEnv = "APP_DEBUG=true\nDB_PASSWORD=" + ownSecret + "\n"

func (o *operator) wantRemote(name, want string) {
	o.t.Helper()
	if got, err := os.ReadFile(filepath.Join(o.server.User.Home, name)); string(got) != want {
		o.t.Errorf("the server's %s has %d bytes, want %d: %.100q, %v", name, len(got), len(want), got, err)
	}
}

func TestPromise6ArchivesAndPipes(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run(0, `mkdir www; printf '`+dotEnv+`' >www/.env; tar cz www | cofre-ssh a "tar xz; echo intact >f"; rm -r www`)

	o.run(252, `cofre-ssh a "sleep 0.5; cat www/.env" | cofre-ssh b "cat >f"`)
	o.run(0, `mkdir www; cofre cp --masked a:www/.env www/.env; tar czf masked.tgz www; base64 www/.env >masked.64; rm -r www`)
	o.run(252, `cofre-ssh b "tar xz" <masked.tgz`)
	o.run(252, `gunzip <masked.tgz | xz | cofre-ssh b "tar xJ"`)
	o.run(252, `gunzip <masked.tgz | bzip2 | cofre-ssh b "tar xj"`)
	o.run(252, `gunzip <masked.tgz | xz | base64 | cofre-ssh b "base64 -d | tar xJ"`)
	o.run(252, `gunzip <masked.tgz | bzip2 | base64 | cofre-ssh b "base64 -d | tar xj"`)
	o.run(252, `cofre-ssh b "base64 -d >www/.env" <masked.64`)
	o.wantRemote("f", "intact\n")
	o.wantRemote("www/.env", dotEnv)

	o.run(0, `cofre-ssh -n a "gzip -k www/.env; sqlite3 app.db 'CREATE TABLE t (x)'"`)
	for _, fetch := range []string{
		`cofre-ssh a "tar cz www" >got`, `cofre-ssh a "echo Welcome; tar cJ www" >got`, `cofre cp a:www/.env.gz got`, `cofre cp a:app.db got`,
		`cofre-ssh --masked a "tar cz www" >got`, `cofre cp --masked a:www/.env.gz got`,
	} {
		said := o.run(251, "rm -f got; "+fetch)
		o.run(0, `test ! -s got`)
		o.approve(said)
		o.run(0, fetch+"; test -s got")
	}
	o.run(0, `for z in z J j; do cofre-ssh a "tar c$z f" | tar x$z; cmp f $REMOTE/f; rm f; done`)

	// A file's name need not be UTF-8 for its download to be a read.
	o.run(0, `cofre-ssh -n a 'mkdir old; touch "old/$(printf "caf\351")"'; cofre cp -r reader:old old; diff -r old $REMOTE/old`)

	// With download = yes a large dump flows, up to a value from the vault.
	must(t, os.WriteFile(filepath.Join(o.server.User.Home, "end.sql"), []byte(o.server.User.Password+"\n"), 0o644))
	said := o.run(251, `cofre-ssh free "echo '-- MySQL dump 10.13'; seq 2000000; cat end.sql" >part`)
	wantText(t, said, "the output so far is incomplete")
	o.run(1, "grep -F "+o.server.User.Password+" part")

	// Only the lines that are shown count as masked.
	o.run(0, `id=$(cofre-ssh -n --detach a "cat www/.env; seq 3"); cofre job wait a $id; cofre job logs -n 2 a $id >tail; seq 2 3 | cmp - tail`)
}
