package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

func (u *user) setOption(entry, key string, values ...string) {
	u.t.Helper()
	u.expect(0, u.command("cofre", slices.Concat([]string{"set", entry, key}, values, []string{"--password-stdin"})...), master)
}

func TestReadOnlyHoldsUnderFishAndTcsh(t *testing.T) {
	t.Parallel()
	for shell, write := range map[string]string{"fish": `echo '\'' ; touch x ; #'`, "tcsh": "echo 'a\ntouch x\nb'"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			server, u := testrig.StartSSHD(t), newUser(t)
			server.SetShell(server.User, shell)
			server.SetShell(server.Root, shell)
			u.writeVault(login("app", server, server.User), login("admin", server, server.Root), login("free", server, server.User))
			u.unlock()
			u.setOption("app", "policy", "read-only")
			u.setOption("admin", "policy", "read-only")
			u.setOption("admin", "sudo", "yes")

			u.expect(252, u.command("cofre-ssh", "app", write))
			u.expect(252, u.command("cofre-ssh", "--sudo", "admin", write))
			// Root's own shell gets it, with no sh around it.
			u.expect(map[string]int{"fish": 0, "tcsh": 252}[shell], u.command("cofre-ssh", "--sudo", "admin", "ls 2>&1"))
			u.expect(map[string]int{"fish": 0, "tcsh": 252}[shell], u.command("cofre-ssh", "app", "ls >&2"))
			u.expect(0, u.command("cofre-ssh", "app", "sh -c 'ls 2>&1; ! test -e 2'"))
			server.Sudoers("deploy ALL=(ALL) ALL")
			u.setOption("app", "sudo", "yes")
			_ = u.command("cofre-ssh", "app", "sudo ls").Run() // whether or not it works, it must write nothing
			for _, home := range []string{server.User.Home, server.Root.Home} {
				if written, _ := filepath.Glob(filepath.Join(home, "?")); len(written) > 0 {
					t.Errorf("%s was written", written)
				}
			}
			wantText(t, u.expect(0, u.command("cofre-ssh", "app", `grep '^deploy:' /etc/passwd | cut -d: -f7`)), shell)

			id := strings.TrimSpace(u.expect(0, u.command("cofre-ssh", "--detach", "free", "echo 'a; b'")))
			u.expect(0, u.command("cofre", "job", "wait", "app", id))
			wantText(t, u.expect(0, u.command("cofre", "job", "logs", "app", id)), "a; b")

			for _, name := range []string{`a\\b\`, "a!b", "a\nb"} {
				must(t, os.WriteFile(filepath.Join(server.User.Home, name), []byte("content"), 0o644))
				u.expect(0, u.command("cofre", "cp", "app:"+name, "copy"))
				got, err := os.ReadFile(filepath.Join(u.paths.Home, "copy"))
				must(t, err)
				wantText(t, string(got), "content")
				must(t, os.Remove(filepath.Join(u.paths.Home, "copy")))
			}

			// With no policy in the way, the same line does write.
			_ = u.command("cofre-ssh", "free", write).Run()
			_, err := os.Stat(filepath.Join(server.User.Home, "x"))
			must(t, err)
		})
	}
}

// startAppliance starts a server that shows a version line and accepts any
// command. It returns the address, and a function that lists the commands so far.
func startAppliance(t *testing.T, version string) (string, func() []string) {
	var mu sync.Mutex
	var commands []string
	addr := testrig.FakeSSH(t, &ssh.ServerConfig{NoClientAuth: true, ServerVersion: version}, func(ch ssh.Channel, request *ssh.Request) {
		var exec struct{ Command string }
		_ = ssh.Unmarshal(request.Payload, &exec)
		mu.Lock()
		commands = append(commands, exec.Command)
		mu.Unlock()
		_ = request.Reply(true, nil)
		_, _ = ch.SendRequest("exit-status", false, make([]byte, 4))
		_ = ch.Close()
	})
	return addr, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(commands)
	}
}

func TestNothingIsAReadOnWindowsOrARouter(t *testing.T) {
	t.Parallel()
	for version, write := range map[string]string{
		"SSH-2.0-OpenSSH_for_Windows_9.5": "echo 'x & del f & echo '",
		"SSH-2.0-ROSSSH":                  "file remove f",
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			addr, commands := startAppliance(t, version)
			u := newUser(t)
			u.writeVault(kdbxtest.Entry{Title: "box", URL: addr, UserName: "admin", Password: "appliance-canary"},
				kdbxtest.Entry{Title: "guarded", URL: addr, UserName: "admin", Password: "appliance-canary"})
			u.unlock()
			u.setOption("box", "policy", "read-only")
			u.setOption("box", "allow", "echo *", "/ip address print")

			wantText(t, u.expect(252, u.command("cofre-ssh", "box", write)), "not known to be Unix")
			u.expect(0, u.command("cofre-ssh", "box", "/ip address print"))

			u.setOption("box", "policy", "ask")
			waiting := u.expect(251, u.command("cofre-ssh", "box", write))
			if got := commands(); !slices.Equal(got, []string{"/ip address print"}) {
				t.Fatalf("the server got %q", got)
			}
			id := regexp.MustCompile(`cofre approve (\w+)`).FindStringSubmatch(waiting)[1]
			u.expect(0, u.command("cofre", "approve", id, "--password-stdin"), master)
			u.expect(0, u.command("cofre-ssh", "box", write))
			if got := commands(); !slices.Equal(got, []string{"/ip address print", write}) {
				t.Errorf("the server got %q", got)
			}
			if log := u.expect(0, u.command("cofre", "log", "box")); strings.Contains(log, "no end") || !regexp.MustCompile(id+` +terminal +0 `).MatchString(log) {
				t.Errorf("the log does not show one approved run:\n%s", log)
			}

			// --each learns of the server before it runs on any, and the line arrives as it was approved.
			const line = "ls 2>&1"
			each := []string{"--each", "*", line}
			id = regexp.MustCompile(`cofre approve (\w+)`).FindStringSubmatch(u.expect(251, u.command("cofre-ssh", each...)))[1]
			u.expect(0, u.command("cofre", "approve", id, "--password-stdin"), master)
			u.expect(0, u.command("cofre-ssh", each...))
			if got := commands(); !slices.Equal(got[2:], []string{line, line}) {
				t.Errorf("the servers got %q", got)
			}
		})
	}
}
