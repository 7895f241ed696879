package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

// buildRelease returns a folder with the source of 0.1.0 and, in bin, its programs. It is "" where git lacks that commit.
func buildRelease(t *testing.T) string {
	if exec.Command("git", "cat-file", "-e", testrig.Release+"^{commit}").Run() != nil {
		return ""
	}
	dir := t.TempDir()
	if err := testrig.BuildRelease(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPromise6AllThatTheReleaseMadeWorksAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	release := buildRelease(t)
	if release == "" {
		t.Log("git lacks the release, so only the tests of its stored files apply")
		return
	}
	server, a := testrig.StartSSHD(t), &witness{user: newUser(t)}
	server.Sudoers("deploy ALL=(ALL) ALL")
	// An upgrade replaces the programs in their place. The machine's own coding clients stay out of reach.
	installed := filepath.Join(a.paths.Home, "bin")
	must(t, os.Mkdir(installed, 0o700))
	a.env = append(a.env, "PATH="+installed+":/usr/bin:/bin", "OLD="+release+"/bin", "NEW="+bin, "MASTER="+master, "PASSWORD="+server.User.Password)
	const owner = `owner() { printf '%s\n' "$MASTER" "$PASSWORD" | cofre "$@" --password-stdin; }; `

	a.run(0, owner+`cp $OLD/* bin; mkdir -p .claude .codex; echo '{"theme": "dark"}' >.claude/settings.json; echo 'My notes' >.codex/AGENTS.md
		cp -r .claude claude.before; cp -r .codex codex.before
		owner add web deploy@`+server.Addr+`; owner set web sudo yes; owner set web deny reboot
		cofre use .local/share/cofre/cofre.kdbx; cofre setup claude --mcp --yes; cofre setup codex --mcp --yes
		owner unlock; cofre-ssh -n web "echo before the upgrade"
		cofre-ssh -n --detach web "until [ -e go ]; do sleep 0.05; done; echo the job ended; exit 4" >job
		cofre-ssh -n --detach --sudo web "sleep 4713" >root-job
		cofre log --json >log.before; cp .config/cofre/config.toml config.before`)

	a.run(0, `rm bin/*; cp $NEW/* bin`)
	wantText(t, a.run(254, `cofre-ssh -n web true`), "cofre unlock")
	a.run(0, owner+`owner unlock; cmp config.before .config/cofre/config.toml; cofre log --json | head -n $(wc -l <log.before) | cmp - log.before`)
	a.run(252, `cofre-ssh -n web reboot`)
	a.run(124, `cofre job wait --timeout 1 web $(cat job)`)
	a.run(4, `cofre-ssh -n web touch go; cofre job wait web $(cat job)`)
	wantText(t, a.run(0, `cofre job logs web $(cat job); cofre job kill --sudo web $(cat root-job)`), "the job ended")
	testrig.Eventually(t, "root's job ends", func() bool { return !server.Running("sleep 4713") })

	a.run(0, `grep -q cofre .claude/settings.json; cofre setup --remove --yes; diff -r claude.before .claude; diff -r codex.before .codex`)

	// The release's manual, whose examples copy a page and turn a setting off.
	a.run(0, `mkdir dist; echo hello >dist/index.html; cofre-ssh -n web "mkdir www; printf 'APP_DEBUG=true\nDB_PASSWORD=`+ownSecret+`\n' >>www/.env"`)
	for _, name := range []string{"docs/recipes.md", "plugin/skills/cofre/SKILL.md", "plugin/skills/cofre/references/more.md"} {
		text, err := os.ReadFile(filepath.Join(release, name))
		must(t, err)
		a.run(0, strings.Join(blocksIn(string(text), "sh"), ""))
	}
	a.run(0, `cmp page.html dist/index.html; gzip -t index.gz; cofre-ssh -n web "grep -q APP_DEBUG=false www/.env && grep -q db-canary www/.env"`)
}
