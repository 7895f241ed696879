package testrig_test

import (
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
)

func TestSudo(t *testing.T) {
	testrig.Need(t, "sudo")
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		client := login(t, s, s.User.Name, ssh.Password(s.User.Password))
		withPassword := "echo " + s.User.Password + " | sudo -kS -p '' id -un"
		expect(t, session(t, client), withPassword+" 2>&1 | grep -c 'not in the sudoers'", "1")
		expect(t, session(t, login(t, s, s.Root.Name, ssh.Password(s.Root.Password))), "sudo -u deploy id -un", "deploy")

		s.Sudoers("deploy ALL=(ALL) ALL")
		expect(t, session(t, client), withPassword, "root")
		expect(t, session(t, client), "sudo -kS true </dev/null 2>/dev/null; echo $?", "1")
		expect(t, session(t, client), "echo wrong | sudo -kS true 2>&1 | grep -c 'try again'", "1")
		if got := s.FailedSudoPasswords(); got != 1 {
			t.Errorf("%d rejected passwords, want 1", got)
		}

		s.Sudoers("deploy ALL=(ALL) NOPASSWD: ALL")
		expect(t, session(t, client), "sudo -n id -un", "root")

		s.RemoveSudo()
		client = login(t, s, s.User.Name, ssh.Password(s.User.Password))
		expect(t, session(t, client), "env sudo true 2>/dev/null; echo $?", "127")
	})
}
