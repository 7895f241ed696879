package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

const (
	dbPassword = "canary-db-4Rt9xQ"
	// oddPassword has what each shell, and each step on the way, could misread.
	oddPassword = " canary' \"odd\" \\ $HOME `id` !! %s é\t;\r\n#\n"
)

// oddSum is what `printenv | sha256sum` makes of oddPassword.
var oddSum = fmt.Sprintf("%x", sha256.Sum256([]byte(oddPassword+"\n")))

func secretEntry(title, password, servers string) kdbxtest.Entry {
	return kdbxtest.Entry{Title: title, Password: password, Attributes: map[string]string{"cofre.servers": servers}}
}

func newSecretUser(t *testing.T) *operator {
	t.Parallel()
	return newOperator(t, secretEntry("db", dbPassword, "a\nread*\nasker\nfree"), secretEntry("odd", oddPassword, "*"), secretEntry("weak", "flamengo", "*"))
}

func TestPromise1AGeneratedDatabasePasswordIsNeverSeen(t *testing.T) {
	for name, database := range map[string]func(*testing.T) (makeUser, variable, query string){
		"MariaDB": func(t *testing.T) (_, _, _ string) {
			db := testrig.StartMariaDB(t)
			return fmt.Sprintf("mysql %s <<SQL\nCREATE USER shop@localhost IDENTIFIED BY '$PW';\nSQL", strings.Join(db.Admin, " ")),
				"MYSQL_PWD", "mysql --socket=" + db.Socket + " -u shop -e 'select 6*7'"
		},
		"PostgreSQL": func(t *testing.T) (_, _, _ string) {
			db := testrig.StartPostgreSQL(t)
			return fmt.Sprintf("psql %s <<SQL\nCREATE USER shop PASSWORD '$PW';\nSQL", strings.Join(db.Admin, " ")),
				"PGPASSWORD", "psql -w -h " + db.Socket + " -U shop -d postgres -c 'select 6*7'"
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newSecretUser(t)
			makeUser, variable, query := database(t)
			seen := map[string]string{"owner": o.expect(0, o.command("cofre", "add", "shop", "--server", "a", "--server", "reader", "--generate", "--password-stdin"), master)}
			traffic := o.tapSocket()
			o.env = append(o.env, "VARIABLE="+variable, "QUERY="+query, "SCRIPT="+makeUser+"\necho \"DB_PASSWORD=$PW\" >>.env; echo \"$PW\"")
			seen["agent"] = o.run(0, `cofre-ssh --env PW=shop a "sh -s" <<<"$SCRIPT"
				if cofre-ssh -n a "$QUERY"; then exit 1; fi
				cofre-ssh -n --env $VARIABLE=shop reader "$QUERY" | grep -w 42
				job=$(cofre-ssh -n --detach --env $VARIABLE=shop a "$QUERY; env"); cofre job wait a $job; cofre job logs a $job | grep -w 42
				cofre-ssh -n --env $VARIABLE=shop a 'cat /proc/[0-9]*/cmdline >processes; true'; cofre log`)
			wantText(t, seen["agent"], "(with the secret shop as PW)")

			// The job printed its environment, so its log has the value as the .env does.
			dotEnv := filepath.Join(o.server.User.Home, ".env")
			logs, _ := filepath.Glob(filepath.Join(o.server.User.Home, ".cofre/jobs/*/log"))
			line, err := os.ReadFile(dotEnv)
			must(t, err)
			password := strings.TrimSpace(strings.TrimPrefix(string(line), "DB_PASSWORD="))
			if len(password) < 20 {
				t.Fatalf("the .env has %q", line)
			}
			seen["socket"], seen["server log"] = traffic.String(), o.server.Log()
			wantNowhere(t, password, seen, o.paths.Home)
			wantNowhere(t, password, map[string]string{}, o.server.User.Home, append(logs, dotEnv)...)
		})
	}
}

func TestASecretReachesEveryKindOfCommand(t *testing.T) {
	o := newSecretUser(t)
	o.server.Sudoers("deploy ALL=(ALL) ALL")
	o.env = append(o.env, "SUM="+oddSum, "SHOW=printenv PW | sha256sum")
	o.run(0, `cofre-ssh -n --env PW=odd --env OTHER_PW=db a "$SHOW; printenv OTHER_PW | wc -c" | tr '\n' ' ' | grep "$SUM.* 17"
		echo input | cofre-ssh --env PW=ODD a "cat; $SHOW" | tr '\n' ' ' | grep "input $SUM"
		cofre-ssh -n -o got --env PW=odd a "$SHOW"; grep $SUM got
		test $(cofre-ssh -n --env PW=odd --each a --each b "$SHOW" | grep -c $SUM) = 2`)
	o.allowed(`cofre-ssh -n --sudo --env PW=odd a "id -u; $SHOW" | tr '\n' ' ' | grep "^0 $SUM"`)
}

func TestSudoNeverDropsASecret(t *testing.T) {
	o := newSecretUser(t)
	o.server.Sudoers("deploy ALL=(ALL) ALL")
	o.env = append(o.env, "SUM="+oddSum, "SHOW=sh -c 'printenv PW | sha256sum'")
	for _, command := range []string{
		`-n a "echo x | sudo touch ran"`, `-n a "sudo -u root touch ran"`, `-n --sudo a "cd; sudo touch ran"`,
		`--detach a "sudo true && touch ran"`, `a "sh -s" <<<"sudo touch ran"`,
	} {
		wantText(t, o.run(252, `bash -c 'cofre-ssh --env PW=odd `+command+`'`), "--sudo")
	}
	o.allowed(`cofre-ssh -n --env PW=odd a "sudo $SHOW" | grep $SUM`)
	o.allowed(`cofre-ssh -n --sudo --env PW=odd a "runuser -u deploy -- $SHOW" | grep $SUM`)
	o.allowed(`cofre-ssh --detach --env PW=odd a "sudo $SHOW" >id`)
	o.run(0, `cofre job wait a $(cat id); cofre job logs a $(cat id) | grep $SUM`)
}

func TestPromise3ASecretGoesOnlyToItsServers(t *testing.T) {
	o := newSecretUser(t)
	for arguments, status := range map[string]int{
		`--env PW=db b`: 252, `--env PW=db --each a --each b`: 252, `--detach --env PW=db b`: 252,
		`--env PW=b a`: 253, `--env PW=missing a`: 253, `--env PW=weak a`: 253, `db`: 253,
		`--env PATH=db a`: 252, `--env LD_PRELOAD=db a`: 252, `--env BASH_ENV=db a`: 252, `--env 'A;B=db' a`: 252,
		`--env PW a`: 2, `--env PW=db --env PW=odd a`: 2,
	} {
		o.run(status, `cofre-ssh -n `+arguments+` "touch ran"`)
	}
	o.run(252, `cofre-ssh -n --env PGHOST=db reader "psql -w -c 'select 1'"`)
	if logins := o.server.Logins(); logins != 0 {
		t.Errorf("the server saw %d logins", logins)
	}
}

func TestPromise5AnApprovalNamesTheSecretAndRunsOnce(t *testing.T) {
	o := newSecretUser(t)
	const count = ` asker "echo x >>count"`
	said := o.run(251, `cofre-ssh -n --env PW=db`+count)
	wantText(t, o.run(0, `cofre approve`), "(with the secret db as PW)")
	o.approve(said)
	o.run(251, `cofre-ssh -n --env PW=odd`+count)
	o.run(0, `cofre-ssh -n --env PW=db`+count)
	o.run(251, `cofre-ssh -n --env PW=db`+count)
	o.wantRemote("count", "x\n")
}

func TestPromise2ALockCutsACommandThatHasASecret(t *testing.T) {
	o := newSecretUser(t)
	cmd, _ := o.startUntilLine(o.command("cofre-ssh", "-n", "--env", "PW=db", "a", "echo started; sleep 4712"))
	o.run(0, `cofre lock`)
	wantExit(t, cmd, 255)
	testrig.Eventually(t, "the command ends", func() bool { return !o.server.Running("sleep 4712") })
}
