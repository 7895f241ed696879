package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

// A scene is what a script has set up.
type scene struct {
	*user
	server *testrig.Server
}

type sceneKey struct{}

func TestScripts(t *testing.T) {
	commands := map[string]func(*scene, *testscript.TestScript, []string){
		"server":   (*scene).startServer,
		"new-keys": (*scene).changeHostKeys,
		"key":      (*scene).authorizeKey,
		"agent":    (*scene).startAgent,
		"vault":    (*scene).makeVault,
		"typing":   (*scene).typing,
		"status":   (*scene).status,
		"started":  func(s *scene, _ *testscript.TestScript, args []string) { s.await(args[0], true) },
		"ended":    func(s *scene, _ *testscript.TestScript, args []string) { s.await(args[0], false) },
		"sudoers":  func(s *scene, _ *testscript.TestScript, args []string) { s.server.Sudoers(args...) },
		"keep": func(_ *scene, ts *testscript.TestScript, args []string) {
			ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
		},
		"age-password": func(s *scene, _ *testscript.TestScript, _ []string) { s.server.AgePassword(s.server.User) },
		"require-code": func(s *scene, _ *testscript.TestScript, args []string) { s.server.RequireCode(args[0], 1, true) },
		"stop-daemon":  func(s *scene, _ *testscript.TestScript, _ []string) { s.stopDaemon() },
		"need":         func(s *scene, _ *testscript.TestScript, args []string) { testrig.Need(s.t, args...) },
	}
	params := testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Cmds: make(map[string]func(*testscript.TestScript, bool, []string)),
		Setup: func(env *testscript.Env) error {
			s := &scene{user: newUser(env.T().(testing.TB))}
			env.Values[sceneKey{}] = s
			env.Vars = append(append(env.Vars, s.env...),
				"MASTER="+master, "VAULT="+s.paths.DefaultVault, "STATE="+s.paths.State, "CONFIG="+s.paths.Config, "SOCKET="+s.paths.Socket)
			return nil
		},
	}
	for name, command := range commands {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(ts.Value(sceneKey{}).(*scene), ts, args)
		}
	}
	testscript.Run(t, params)
}

// server openssh|dropbear [CONFIG...]
func (s *scene) startServer(ts *testscript.TestScript, args []string) {
	start := map[string]func(testrig.TB, ...string) *testrig.Server{"openssh": testrig.StartSSHD, "dropbear": testrig.StartDropbear}
	s.server = start[args[0]](s.t, args[1:]...)
	ts.Setenv("ADDR", s.server.Addr)
	ts.Setenv("REMOTE", s.server.Dir)
	ts.Setenv("PASSWORD", s.server.User.Password)
	ts.Setenv("ROOT_PASSWORD", s.server.Root.Password)
	ts.Setenv("HOSTKEY", ssh.FingerprintSHA256(s.server.HostKeys[0]))
}

// new-keys gives the server other host keys.
func (s *scene) changeHostKeys(ts *testscript.TestScript, _ []string) {
	s.server.ChangeHostKeys()
	ts.Setenv("HOSTKEY", ssh.FingerprintSHA256(s.server.HostKeys[0]))
}

// key FILE PASSPHRASE writes a key that the server's user may log in with.
func (s *scene) authorizeKey(ts *testscript.TestScript, args []string) {
	key := testrig.NewKey(s.t, args[1])
	s.server.Authorize(s.server.User, key.Public)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), key.File, 0o600))
}

// agent starts an ssh-agent with such a key.
func (s *scene) startAgent(ts *testscript.TestScript, _ []string) {
	key := testrig.NewKey(s.t, "")
	s.server.Authorize(s.server.User, key.Public)
	ts.Setenv("SSH_AUTH_SOCK", testrig.StartAgent(s.t, key.Private))
}

// vault [GROUP/TITLE URL PASSWORD]... writes the default vault, cheap to open.
func (s *scene) makeVault(_ *testscript.TestScript, args []string) {
	var entries []kdbxtest.Entry
	for fields := range slices.Chunk(args, 3) {
		group, title := path.Split(fields[0])
		entries = append(entries, kdbxtest.Entry{Group: strings.TrimSuffix(group, "/"), Title: title, URL: fields[1], Password: fields[2]})
	}
	s.writeVault(entries...)
}

// typing FILE LINE... writes lines for the stdin command.
func (*scene) typing(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Join(args[1:], "\n")+"\n"), 0o600))
}

// status N PROGRAM [ARG...] is exec with an exact exit status.
func (*scene) status(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("status %d, want %s", status, args[0])
	}
}

func (s *scene) await(process string, running bool) {
	testrig.Eventually(s.t, process+" starts or ends", func() bool { return s.server.Running(process) == running })
}
