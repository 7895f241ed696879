package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

const ownSecret = "db-canary-Zx81q"

// A witness runs shell lines as an agent would, and keeps all that it saw.
type witness struct {
	*user
	saw strings.Builder
}

func (a *witness) run(status int, line string) string {
	a.t.Helper()
	output := a.expect(status, a.command("/bin/sh", "-ec", line))
	a.saw.WriteString(output)
	return output
}

// newSite gives an agent the server web, behind a jump host, with sudo.
func newSite(t *testing.T) (a *witness, gate, server *testrig.Server) {
	gate, server = testrig.StartSSHD(t), testrig.StartSSHD(t)
	server.Sudoers("deploy ALL=(ALL) ALL")
	web := login("web", server, server.User)
	web.Attributes = map[string]string{"cofre.jump": "gate", "cofre.sudo": "yes"}
	a = &witness{user: newUser(t)}
	a.writeVault(login("gate", gate, gate.User), web)
	a.unlock()
	return a, gate, server
}

func TestPromise1WholeIncident(t *testing.T) {
	t.Parallel()
	a, gate, server := newSite(t)
	remote := func(name string) string { return filepath.Join(server.Dir, name) }
	config := "<?php\r\ndefine( 'DB_PASSWORD', '" + ownSecret + "' );\r\n// ssh: " + server.User.Password + "\r\ndefine( 'WP_DEBUG', false );\xff"
	must(t, os.WriteFile(remote("wp-config.php"), []byte(config), 0o600))
	must(t, os.WriteFile(remote("error.log"), []byte("no login with "+gate.User.Password+"\n"), 0o600))
	a.env = append(a.env, "REMOTE="+server.Dir)

	a.run(1, `cofre-ssh -n web cat $REMOTE/error.log`)
	wantText(t, a.run(0, `cofre-ssh -n web sudo cat $REMOTE/error.log`), "no login with COFRE_MASKED_")

	wantText(t, a.run(0, `cofre cp --sudo --masked web:$REMOTE/wp-config.php .; sed -i s/false/true/ wp-config.php; cat wp-config.php`), "COFRE_MASKED_")
	a.run(0, `cofre-ssh -n -o dump.sql web 'echo "-- MySQL dump 10.13"; seq 100000'; test $(wc -l <dump.sql) = 100001`)
	a.run(0, `cofre-ssh --detach --sudo web "until [ -e $REMOTE/go ]; do sleep 0.05; done; cat $REMOTE/wp-config.php; exit 4" >id`)

	a.run(0, `cofre lock`)
	a.run(254, `cofre job wait web $(cat id)`)
	a.run(254, `cofre cp --sudo wp-config.php web:$REMOTE/wp-config.php`)
	a.unlock()

	a.run(0, `cofre cp --sudo wp-config.php web:$REMOTE/wp-config.php`)
	edited := strings.Replace(config, "false", "true", 1)
	must(t, os.WriteFile(remote("go"), nil, 0o600))
	a.run(4, `cofre job wait web $(cat id)`)
	wantText(t, a.run(0, `cofre job logs web $(cat id)`), "'WP_DEBUG', true")

	// Masks that the file does not explain, or that would go in as they are, leave it alone.
	a.run(252, `sed -E 's/(COFRE_MASKED_)[0-9a-f]{12}/\1000000000000/' wp-config.php >stale; cofre cp --sudo stale web:$REMOTE/wp-config.php`)
	a.run(252, `cofre cp wp-config.php web:elsewhere.php`)
	a.run(252, `cofre-ssh --sudo web "cat >$REMOTE/wp-config.php" <wp-config.php`)
	if got, _ := os.ReadFile(remote("wp-config.php")); string(got) != edited {
		t.Errorf("the server's file is %q, want %q", got, edited)
	}

	// An exact copy of it waits for the owner, who allows it once.
	exact := `cofre cp --sudo web:$REMOTE/wp-config.php exact`
	id := regexp.MustCompile(`cofre approve (\w+)`).FindStringSubmatch(a.run(251, exact))[1]
	a.run(0, `test ! -e exact; cofre log; cat `+a.paths.Audit()+` `+a.paths.State+`/daemon.log`)
	for _, canary := range []string{ownSecret, server.User.Password, gate.User.Password, master} {
		if strings.Contains(a.saw.String(), canary) {
			t.Errorf("the agent saw %q in:\n%s", canary, &a.saw)
		}
	}
	a.expect(0, a.command("cofre", "approve", id, "--password-stdin"), master)
	if got := a.run(0, exact+"; cat exact"); !strings.HasSuffix(got, edited) {
		t.Errorf("the exact copy is %q", got)
	}
	a.run(251, exact)
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	a := follow(t, "docs/recipes.md")
	for _, want := range []string{"uid=0(root)", "web: ", "\ndone\n"} {
		wantText(t, a.saw.String(), want)
	}
}

func TestTheSkillsCommands(t *testing.T) {
	t.Parallel()
	a := follow(t, "plugin/skills/cofre/SKILL.md", "plugin/skills/cofre/references/more.md")
	for _, want := range []string{"guarded", "Filesystem", `"status":0`, "\nallow\n", "\ndone\n"} {
		wantText(t, a.saw.String(), want)
	}
}

// follow runs the shell blocks of some pages, which copy a page and turn a setting off.
func follow(t *testing.T, pages ...string) *witness {
	a, _, _ := newSite(t)
	a.run(0, `mkdir dist; echo hello >dist/index.html; printf 'APP_DEBUG=true\nDB_PASSWORD=`+ownSecret+`\n' >dist/.env`)
	a.run(0, `cofre cp -r dist web:www; rm dist/.env`) // an upload over the .env would wait for approval
	for _, page := range pages {
		for _, block := range blocks(t, page, "sh") {
			a.run(0, block)
		}
	}
	a.run(0, `cmp page.html dist/index.html; gzip -t index.gz; cofre-ssh -n web "grep -q APP_DEBUG=false www/.env && grep -q db-canary www/.env"`)
	return a
}
