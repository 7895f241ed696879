package testrig_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"cofre/dev/testrig"
)

func eachServer(t *testing.T, test func(*testing.T, *testrig.Server)) {
	t.Parallel()
	for name, start := range map[string]func(testrig.TB, ...string) *testrig.Server{
		"sshd":     testrig.StartSSHD,
		"dropbear": testrig.StartDropbear,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func dial(s *testrig.Server, user string, hostKey ssh.PublicKey, auth ssh.AuthMethod) (*ssh.Client, error) {
	algorithm := strings.Replace(hostKey.Type(), ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256, 1)
	return ssh.Dial("tcp", s.Addr, &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{auth},
		HostKeyCallback:   ssh.FixedHostKey(hostKey),
		HostKeyAlgorithms: []string{algorithm},
	})
}

func login(t *testing.T, s *testrig.Server, user string, auth ssh.AuthMethod) *ssh.Client {
	t.Helper()
	client, err := dial(s, user, s.HostKeys[0], auth)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.Log())
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func session(t *testing.T, client *ssh.Client) *ssh.Session {
	t.Helper()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func expect(t *testing.T, session *ssh.Session, command, want string) {
	t.Helper()
	out, err := session.CombinedOutput(command)
	if got := strings.TrimSpace(string(out)); err != nil || got != want {
		t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
	}
}

func TestBothAccountsLogInByPasswordAndKey(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		key := testrig.NewKey(t, "")
		signer, err := ssh.ParsePrivateKey(key.File)
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range []testrig.Account{s.User, s.Root} {
			client := login(t, s, a.Name, ssh.Password(a.Password))
			expect(t, session(t, client), "echo $(id -un) $PWD | awk 1", a.Name+" "+a.Home)
			expect(t, session(t, client), "touch "+filepath.Join(s.Dir, a.Name+".txt"), "")

			s.Authorize(a, key.Public, "no-pty", `command="echo forced"`)
			expect(t, session(t, login(t, s, a.Name, ssh.PublicKeys(signer))), "true", "forced")
		}
		if s.Logins() != 4 || s.FailedPasswords() != 0 {
			t.Errorf("%d logins and %d failures, want 4 and 0:\n%s", s.Logins(), s.FailedPasswords(), s.Log())
		}
	})
}

func TestSetPassword(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		old := s.User.Password
		s.SetPassword(&s.User, "señha: $1 'nova'")
		if _, err := dial(s, s.User.Name, s.HostKeys[0], ssh.Password(old)); err == nil {
			t.Error("the old password still works")
		}
		testrig.Eventually(t, "one failure is logged", func() bool { return s.FailedPasswords() == 1 })
		login(t, s, s.User.Name, ssh.Password(s.User.Password))
	})
}

func TestTerminal(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		terminal := session(t, login(t, s, s.User.Name, ssh.Password(s.User.Password)))
		if err := terminal.RequestPty("dumb", 24, 80, nil); err != nil {
			t.Fatal(err)
		}
		expect(t, terminal, "test -t 0 && echo yes", "yes")
	})
}

func TestOrphansAreReapedAndEndAtRestart(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		client := login(t, s, s.User.Name, ssh.Password(s.User.Password))
		expect(t, session(t, client), `pid=$(sleep 0.05 >/dev/null & echo $!)
			for _ in {1..999}; do test -e /proc/$pid || exit 0; sleep 0.02; done; exit 1`, "")
		expect(t, session(t, client), "setsid sleep $((600+1)) &>/dev/null &", "")
		testrig.Eventually(t, "the orphan runs", func() bool { return s.Running("sleep 601") })

		s.Restart()
		if s.Running("sleep 601") {
			t.Error("a process outlived the restart")
		}
		if _, err := client.NewSession(); err == nil {
			t.Error("a connection outlived the restart")
		}
		login(t, s, s.User.Name, ssh.Password(s.User.Password))
	})
}

func TestChangeHostKeys(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		old := s.HostKeys
		s.ChangeHostKeys()
		for i, key := range s.HostKeys {
			if _, err := dial(s, s.User.Name, old[i], ssh.Password(s.User.Password)); err == nil {
				t.Errorf("the old %s key is still in use", key.Type())
			}
			client, err := dial(s, s.User.Name, key, ssh.Password(s.User.Password))
			if err != nil {
				t.Fatalf("%s: %v", key.Type(), err)
			}
			client.Close()
		}
	})
}

func TestSystemFoldersAreNotTheMachines(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testrig.Server) {
		client := login(t, s, s.Root.Name, ssh.Password(s.Root.Password))
		for _, dir := range []string{"/etc", "/run", "/var/log"} {
			file := filepath.Join(dir, filepath.Base(s.Dir))
			expect(t, session(t, client), "touch "+file, "")
			if os.Remove(file) == nil {
				t.Errorf("%s reached the machine", file)
			}
		}
	})
}

func TestKeyboardInteractiveAndMatch(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, "PasswordAuthentication no", "KbdInteractiveAuthentication yes", "UsePAM yes",
		"Match User deploy", "ForceCommand echo forced")
	answer := func(password string) ssh.AuthMethod {
		return ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return []string{password}[:len(questions)], nil
		})
	}
	for _, auth := range []ssh.AuthMethod{ssh.Password(s.User.Password), answer("wrong")} {
		if _, err := dial(s, s.User.Name, s.HostKeys[0], auth); err == nil {
			t.Error("logged in")
		}
	}
	testrig.Eventually(t, "one failure is logged", func() bool { return s.FailedPasswords() == 1 })
	expect(t, session(t, login(t, s, s.User.Name, answer(s.User.Password))), "echo free", "forced")
	expect(t, session(t, login(t, s, s.Root.Name, answer(s.Root.Password))), "echo free", "free")
}

func TestAgentKeepsTheOrderOfKeys(t *testing.T) {
	t.Parallel()
	keys := []testrig.Key{testrig.NewKey(t, ""), testrig.NewKey(t, "passphrase")}
	conn, err := net.Dial("unix", testrig.StartAgent(t, keys[0].Private, keys[1].Private))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	held, err := agent.NewClient(conn).List()
	if err != nil || len(held) != len(keys) {
		t.Fatalf("got %v, %v", held, err)
	}
	for i, key := range keys {
		if ssh.FingerprintSHA256(held[i]) != ssh.FingerprintSHA256(key.Public) {
			t.Errorf("key %d is out of order", i)
		}
	}
}
