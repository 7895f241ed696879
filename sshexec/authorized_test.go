package sshexec

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
)

func TestAuthorizedKeysKeepEveryOtherByte(t *testing.T) {
	old, fresh, other := testrig.NewKey(t, "").Public, testrig.NewKey(t, "").Public, testrig.NewKey(t, "").Public
	text := func(key ssh.PublicKey) string { return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) }
	fill := strings.NewReplacer("OLD", text(old), "NEW", text(fresh), "OTHER", text(other)).Replace
	for before, after := range map[string]string{
		"OLD\n":                           "NEW\n",
		"OTHER\nOLD me@here":              "OTHER\nNEW me@here\n",
		"# OLD\r\n  OLD a b\r\n\r\nOTHER": "# OLD\r\n  NEW a b\r\n\r\nOTHER",
		"from=\"10.*\",command=\"a b\"\tOLD\nno-pty OLD x\n": "from=\"10.*\",command=\"a b\"\tNEW\nno-pty NEW x\n",
		"OTHER OLD\nrubbish\n":                               "OTHER OLD\nrubbish\n",
	} {
		keys := AuthorizedKeys(fill(before))
		both := keys.Beside(old, fresh).Beside(old, fresh)
		if got := string(both.Without(old)); got != fill(after) {
			t.Errorf("%q became %q, want %q", before, got, fill(after))
		}
		if undone := string(both.Without(fresh)); undone != string(keys) {
			t.Errorf("%q, undone, is %q", before, undone)
		}
	}
}
