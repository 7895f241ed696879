package policy_test

import (
	"strings"
	"testing"

	"cofre/policy"
	"cofre/policy/policytest"
)

type patternCase struct {
	pattern      string
	match, other []string
}

func (c patternCase) check(t *testing.T, rules policytest.Rules, matched policy.Verdict) {
	t.Helper()
	for _, command := range c.match {
		if d := rules.Decide(command); d.Verdict != matched || !strings.Contains(d.Reason, "pattern") {
			t.Errorf("%q misses %q: %s", c.pattern, command, d.Reason)
		}
	}
	for _, command := range c.other {
		if d := rules.Decide(command); d.Verdict == matched {
			t.Errorf("%q matches %q: %s", c.pattern, command, d.Reason)
		}
	}
}

func rules(t *testing.T, profile string, allow, ask, deny []string) policytest.Rules {
	t.Helper()
	r, err := policytest.NewRules(profile, allow, ask, deny)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAllowPatternsAreStrict(t *testing.T) {
	const restart = "systemctl restart nginx"
	for _, c := range []patternCase{
		{
			restart,
			[]string{restart, "/usr/bin/" + restart, "sudo " + restart, `systemctl 'restart' "nginx" 2>&1 | tail`, "nginx -t && " + restart, "s=nginx; systemctl restart $s"},
			[]string{restart + " ssh", restart + "; touch x", restart + " > x", "/tmp/" + restart, "a=1 " + restart, "env a=1 " + restart, "a=1 sudo " + restart,
				"PATH=/tmp; " + restart, "./sudo " + restart, "systemctl restart ngin?", "systemctl restart", restart + "; )", "xargs " + restart},
		},
		{"wp plugin *", []string{"wp plugin", "wp plugin update --all"}, []string{"wp plugin $x", "wp plugin *", "wp plugin update $(touch x)", "wp plugin {a,b}", "wp eval x"}},
		{"rm /tmp/*", []string{"rm /tmp/a", "rm /tmp/a/b"}, []string{"rm /tmp/../etc/passwd", "rm /tmp/a /etc/x", "rm /tmp/*"}},
		{"docker restart * web", []string{"docker restart db web"}, []string{"docker restart -s9 web"}},
		{"sudo " + restart, []string{"sudo " + restart}, []string{restart, "sudo -u x " + restart}},
		{"docker exec app *", []string{"docker exec app sh -c 'echo > x'"}, []string{"docker exec app ls > x", "docker exec db touch x"}},
		{"./deploy.sh v?", []string{"./deploy.sh v2"}, []string{"deploy.sh v2", "/tmp/deploy.sh v2", "./deploy.sh v22"}},
		{"~/bin/deploy", []string{"~/bin/deploy", "$HOME/bin/deploy"}, []string{"'~/bin/deploy'"}},
		{"env RAILS_ENV=production rake assets", []string{"env RAILS_ENV=production rake assets"}, []string{"env RAILS_ENV=test rake assets"}},
		{`logger "a; b"`, []string{"logger 'a; b'"}, []string{"logger a b"}},
		{"reboot", []string{"reboot"}, []string{"reboot -f"}},
	} {
		c.check(t, rules(t, "read-only", []string{c.pattern}, nil, nil), allow)
	}
}

func TestDenyAndAskPatternsAreGenerous(t *testing.T) {
	for _, c := range []patternCase{
		{
			"systemctl stop nginx",
			[]string{"systemctl stop nginx", "/opt/systemctl --no-block stop php nginx.service now", "sudo sh -c 'systemctl stop nginx'", "systemctl stop $s",
				"systemctl $x", "echo $(systemctl stop nginx)", "xargs systemctl stop", "$cmd", `"$cmd" stop nginx`, "a ( b systemctl 'stop' nginx"},
			[]string{"systemctl stop php", "systemctl status $s", "echo systemctl stop nginx", `"$dir"/run stop nginx`},
		},
		{"sudo", []string{"sudo ls", "ls | env sudo tee x"}, []string{"grep sudo log"}},
		{"sudo rm", []string{"sudo -n /bin/rm x", "sudo sh -c 'rm x'"}, []string{"rm x", "sudo ls"}},
		{"rm -rf", []string{"rm -f -r x", "rm x -vfr", "rm $x"}, []string{"rm -f x", "rm x"}},
		{"git push --force", []string{"git -C a push origin --force", "git push --forc"}, []string{"git push", `git log "$x"`}},
		{"cat /etc/shadow", []string{"cat a /etc//shadow", "cat /etc/sha*"}, []string{"cat /etc/hosts", "cat /var/*"}},
		{"wp db *", []string{"wp db", "wp --path=x db export"}, []string{"wp plugin list"}},
	} {
		c.check(t, rules(t, "open", nil, nil, []string{c.pattern}), deny)
		c.check(t, rules(t, "open", nil, []string{c.pattern}, nil), ask)
	}
}

func TestDenyThenAskThenAllow(t *testing.T) {
	r := rules(t, "read-only", []string{"sudo *", "git *"}, []string{"git push"}, []string{"git push --force"})
	for command, want := range map[string]policy.Verdict{
		"git pull": allow, "git push": ask, "git push --force": deny, "sudo git push --force": deny, "git push; touch x": deny,
	} {
		if d := r.Decide(command); d.Verdict != want {
			t.Errorf("%q: %+v, want %v", command, d, want)
		}
	}
}

func TestBadPatternsAreNamed(t *testing.T) {
	for pattern, want := range map[string]string{
		"ls; rm": `holds ";"`, "a | b": `holds "|"`, "echo $x": `holds "$"`, "echo 'x": "unclosed quote", " ": "names no program", "A=1 ls": "assignment",
	} {
		_, err := policytest.NewRules("", nil, nil, []string{pattern})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%q: %v, want %s", pattern, err, want)
		}
	}
}
