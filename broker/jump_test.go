package broker

import (
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/fault"
	"cofre/vault/kdbx/kdbxtest"
)

func TestJumpHosts(t *testing.T) {
	t.Parallel()
	outer, inner, server := testrig.StartSSHD(t), testrig.StartDropbear(t), testrig.StartSSHD(t)
	d := start(t, login("outer", outer.Addr, outer.User), with(login("inner", inner.Addr, inner.User), "cofre.jump", "Outer"),
		with(login("web", server.Addr, server.User), "cofre.jump", "inner"), with(login("root", server.Addr, server.Root), "cofre.jump", "inner"))

	d.run("web", "id -un").wantOutput(t, "deploy\n")
	d.run("root", "id -un").wantOutput(t, "root\n")
	if outer.Logins() != 1 || inner.Logins() != 1 {
		t.Errorf("the jump hosts had %d and %d logins, want one each", outer.Logins(), inner.Logins())
	}

	done := d.sleeper(t.Context(), "web", server)
	d.lock()
	(<-done).want(t, 255, fault.RanPartly, "the vault is locked")
	sleeperEnds(t, server)
	d.unlock()

	inner.ChangeHostKeys()
	logins := inner.Logins()
	if got := d.run("web", "true"); got.Status() != 255 || !strings.Contains(got.message(), "cofre trust inner") || inner.Logins() != logins {
		t.Errorf("through a jump host whose key has changed: %+v", got)
	}
}

func TestBadJumpHosts(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	via := func(title, jump string) kdbxtest.Entry {
		return with(login(title, server.Addr, server.User), "cofre.jump", jump)
	}
	d := start(t, via("a", "b"), via("b", "a"), via("self", "self"), via("behind", "a"), via("lost", "nowhere"),
		login("wrong", server.Addr, testrig.Account{Name: server.User.Name, Password: "not-the-password-1"}), via("after", "wrong"))
	for _, name := range []string{"a", "self", "behind"} {
		d.run(name, "true").want(t, 253, fault.RanNo, "form a loop")
	}
	d.run("lost", "true").want(t, 253, fault.RanNo, "names no entry")
	d.run("after", "true").want(t, 255, fault.RanNo, "wrong")
	if server.Logins() > 0 {
		t.Error("a server was reached without its jump host")
	}
}
