package testrig

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Database is a real database server. It listens only on a socket in a
// scratch folder, which the accounts of every Server can reach too.
type Database struct {
	// Socket is what a client is given: a file for MariaDB, and a folder for PostgreSQL.
	Socket string
	// Admin has the flags with which a client logs in as the administrator, who has no password.
	// Any other user needs the password that it was created with.
	Admin []string

	t      TB
	env    []string
	client []string // prints bare rows, and takes a database's name last
}

// StartMariaDB starts an empty MariaDB, whose administrator is root.
func StartMariaDB(t TB) *Database {
	t.Helper()
	Need(t, "mariadb", "mariadb-dump")
	d, dir := newDatabase(t)
	d.Socket = filepath.Join(dir, "socket")
	d.Admin = []string{"--socket=" + d.Socket, "--user=root"}
	d.client = slices.Concat([]string{"mariadb", "--no-defaults", "--batch", "--skip-column-names"}, d.Admin)
	options := []string{
		"--no-defaults", "--datadir=" + dir + "/data", "--tmpdir=" + dir,
		"--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--innodb-flush-method=nosync", "--debug-no-sync",
	}
	d.start("mysql", syscall.SIGKILL,
		slices.Concat([]string{find(t, "mariadb-install-db")}, options, []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"}),
		slices.Concat([]string{find(t, "mariadbd")}, options, []string{"--skip-networking", "--socket=" + d.Socket}))
	return d
}

// StartPostgreSQL starts an empty PostgreSQL, whose administrator is postgres.
func StartPostgreSQL(t TB) *Database {
	t.Helper()
	Need(t, "psql", "pg_dump")
	// Debian keeps the server's programs off the PATH.
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		servers = []string{find(t, "postgres")}
	}
	postgres := servers[len(servers)-1]
	d, dir := newDatabase(t)
	d.Socket = dir
	d.Admin = []string{"--host=" + dir, "--username=postgres"}
	d.client = slices.Concat([]string{"psql", "-XqAt", "--set=ON_ERROR_STOP=1"}, d.Admin)
	logins := filepath.Join(dir, "hba.conf")
	check(t, os.WriteFile(logins, []byte("local all postgres trust\nlocal all all scram-sha-256\n"), 0o600))
	check(t, os.Chmod(logins, 0o644))
	d.start("postgres", syscall.SIGQUIT,
		[]string{filepath.Join(filepath.Dir(postgres), "initdb"), "--no-sync", "--username=postgres", dir + "/data"},
		[]string{postgres, "-F", "-D", dir + "/data", "-k", dir, "--listen_addresses=", "--hba_file=" + logins})
	return d
}

func newDatabase(t TB) (_ *Database, dir string) {
	t.Helper()
	dir = scratch(t)
	check(t, os.Chmod(dir, os.ModeSticky|0o777))
	return &Database{t: t, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LC_ALL=C.UTF-8"}}, dir
}

// start creates the server's files, runs it, and waits until its first database answers.
func (d *Database) start(first string, endBy syscall.Signal, create, serve []string) {
	d.t.Helper()
	if os.Geteuid() == 0 { // neither server runs as root
		nobody := []string{find(d.t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"}
		create, serve = slices.Concat(nobody, create), slices.Concat(nobody, serve)
	}
	cmd := exec.Command(create[0], create[1:]...)
	cmd.Env, cmd.Dir = d.env, "/"
	if out, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("%v: %v\n%s", create, err, out)
	}
	spawn(d.t, launch{argv: serve, env: d.env, endBy: endBy}).await("the database answers", func() bool {
		return d.command(first, "SELECT 1").Run() == nil
	})
}

// SQL runs statements in a database as the administrator, and returns the rows.
func (d *Database) SQL(database, statements string) string {
	d.t.Helper()
	var complaint bytes.Buffer
	cmd := d.command(database, statements)
	cmd.Stderr = &complaint
	rows, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", d.client[0], err, &complaint)
	}
	return string(rows)
}

func (d *Database) command(database, statements string) *exec.Cmd {
	cmd := exec.Command(d.client[0], slices.Concat(d.client[1:], []string{database})...)
	cmd.Env, cmd.Stdin = d.env, strings.NewReader(statements)
	return cmd
}
