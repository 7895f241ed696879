package importer

import (
	"testing"

	"cofre/dev/testrig"
)

func TestSSHConfigAliases(t *testing.T) {
	testrig.Need(t, "ssh")
	expect(t, read(t, ".ssh/config", `Include conf.d/* ~/missing
Host web "Web2" *.wild !not # comment
	HostName %h.example
	IdentityFile ~/.ssh/%r@%h
	IdentityFile "${HOME}/my key"
host=proxied
	ProxyCommand nc %h %p
Match originalhost web
	Port 2222
Host * web
	User deploy
`, ".ssh/conf.d/work", "Host db\r\n HostName ::1\r\n User root\r\n", ".ssh/conf.d/.work.swp", "Host hidden\n"),
		"db root@[::1]:22",
		"web deploy@web.example:2222 [HOME/.ssh/deploy@web.example HOME/my key]",
		"Web2 deploy@web2.example:22 [HOME/.ssh/deploy@web2.example HOME/my key]",
		"proxied skipped: it has a ProxyCommand…",
	)
}

func TestSSHConfigJumps(t *testing.T) {
	testrig.Need(t, "ssh")
	expect(t, read(t, "config", `Host web
	ProxyJump gate
Host spelt-out
	ProxyJump deploy@gate:2200
Host deep
	ProxyJump gate,ops@[::1]:2022
Host gate
	HostName gate.example
	Port 2200
Host ping
	ProxyJump pong
Host pong
	ProxyJump ping
Host direct
	ProxyJump none
Host numeric
	ProxyJump ops@10.0.0.1:2022
Host *
	User deploy
`),
		"gate deploy@gate.example:2200",
		"web deploy@web:22 through gate",
		"spelt-out deploy@spelt-out:22 through gate",
		"ops@--1-2022-via-gate ops@[::1]:2022 through gate",
		"deep deploy@deep:22 through ops@--1-2022-via-gate",
		"pong skipped: its ProxyJump leads back to it",
		"ping deploy@ping:22 through pong",
		"direct deploy@direct:22",
		"ops@10.0.0.1-2022 ops@10.0.0.1:2022",
		"numeric deploy@numeric:22 through ops@10.0.0.1-2022",
	)
}

func TestNotAnSSHConfig(t *testing.T) {
	testrig.Need(t, "ssh")
	expect(t, read(t, "list", "host,user,password\nh,u,canary\n"), "error: HOME/list: ssh refuses it…")
}

func TestSSHConfigFromAnotherMachine(t *testing.T) {
	testrig.Need(t, "ssh")
	expect(t, read(t, ".ssh/config", "\ufeffInclude ${HOME}/.ssh/conf.d/* ${HOME}/missing\nHost web\n Include inner\nHost *\n UseKeychain yes\n User deploy\n",
		".ssh/conf.d/my work", "Host db\r\n HostName db.example\r\n usekeychain=yes\r\n",
		".ssh/inner", "Include %d/port\n", "port", "# old line ends\rPort 2222\r"),
		"db deploy@db.example:22",
		"web deploy@web:2222",
	)
	expect(t, read(t, "config", "Host web\n UseKeychain yes\n HostNmae web.example\n"), "error: HOME/config: ssh refuses it…")
}
