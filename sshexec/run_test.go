package sshexec

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/crypto/ssh"

	"cofre/dev/testrig"
	"cofre/internal/fault"
)

func TestStreamsAndStatus(t *testing.T) {
	t.Parallel()
	servers(t, func(t *testing.T, server *testrig.Server, account testrig.Account) {
		pool := newPool(t, byPassword(server.Addr, account))
		for line, want := range map[string]output{
			"echo out; echo warning >&2": {stdout: "out\n", stderr: "warning\n"},
			"exit 7":                     {Exit: Exit{Status: 7}},
			"cat":                        {},
			"kill -USR1 $$":              {Exit: Exit{Status: 138, Signal: "USR1"}},
			"printf '%s' 'a\xff \"$b'":   {stdout: "a\xff \"$b"},
		} {
			if got := mustRun(t, pool, line); got != want {
				t.Errorf("%q: got %+v, want %+v", line, got, want)
			}
		}
		if server.Logins() != 1 {
			t.Errorf("%d logins, want 1", server.Logins())
		}
	})
}

func TestLargeStreams(t *testing.T) {
	t.Parallel()
	input := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	servers(t, func(t *testing.T, server *testrig.Server, account testrig.Account) {
		pool := newPool(t, byPassword(server.Addr, account))
		for line, want := range map[string][]byte{
			"cat":                                 input,
			"head -c 3":                           input[:3], // leaves its input unread
			"head -c 3000000 /dev/zero >&2; cat ": input,     // more than a window of stderr first
		} {
			stdout := sha256.New()
			exit, err := pool.Run(t.Context(), Command{Line: line, Stdin: bytes.NewReader(input), Stdout: stdout, Stderr: io.Discard})
			if err != nil || exit.Status != 0 || [32]byte(stdout.Sum(nil)) != sha256.Sum256(want) {
				t.Errorf("%s: %+v, %v, or other output", line, exit, err)
			}
		}
	})
}

func TestBrokenStdinIsNoEndOfInput(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	broken := errors.New("broken")
	for range 20 { // the cut races with the command's start
		_, err := newPool(t, byPassword(server.Addr, server.User)).Run(t.Context(), Command{
			Line:  "cat >/dev/null && touch " + server.Dir + "/whole",
			Stdin: io.MultiReader(strings.NewReader("part"), iotest.ErrReader(broken)), Stdout: io.Discard, Stderr: io.Discard,
		})
		cut, ok := errors.AsType[*InterruptedError](err)
		if !ok || !errors.Is(err, broken) || !cut.Ended(t.Context()) || exists(server.Dir+"/whole") {
			t.Fatalf("got %v, or the command took part of its input for the whole", err)
		}
	}
}

func atOnce(t *testing.T, pool *Pool, count int, format string) {
	var commands sync.WaitGroup
	for i := range count {
		commands.Go(func() {
			if out, err := try(t.Context(), pool, fmt.Sprintf(format, i)); err != nil || out.stdout != fmt.Sprintln(i) {
				t.Errorf("command %d: %+v, %v", i, out, err)
			}
		})
	}
	commands.Wait()
}

func TestManyAtOnce(t *testing.T) {
	t.Parallel()
	servers(t, func(t *testing.T, server *testrig.Server, account testrig.Account) {
		pool := newPool(t, byPassword(server.Addr, account))
		atOnce(t, pool, 15, "sleep 0.3; echo %d")
		atOnce(t, pool, 100, "echo %d")
		if server.Logins() > maxRecentLogins {
			t.Errorf("%d logins", server.Logins())
		}
	})
}

func TestFewSessionsAllowed(t *testing.T) {
	t.Parallel()
	for _, sessions := range []string{"1", "2"} {
		server := testrig.StartSSHD(t, "MaxSessions "+sessions)
		atOnce(t, newPool(t, byPassword(server.Addr, server.User)), 12, "sleep 0.2; echo %d")
	}
	server := testrig.StartSSHD(t, "MaxSessions 0")
	if _, err := try(t.Context(), newPool(t, byPassword(server.Addr, server.User)), "true"); !errors.Is(err, errNoSession) {
		t.Errorf("with no sessions allowed: %v", err)
	}
}

func TestLongCommandSparesTheOthers(t *testing.T) {
	t.Parallel()
	servers(t, func(t *testing.T, server *testrig.Server, account testrig.Account) {
		pool := newPool(t, byPassword(server.Addr, account))
		other := async(func() (output, error) {
			return try(t.Context(), pool, "cd "+server.Dir+"; touch started; until [ -e go ]; do sleep 0.05; done; echo spared")
		})
		awaitFile(t, server.Dir+"/started")
		limit := 131071
		if strings.Contains(t.Name(), "dropbear") {
			limit = 8000
		}

		_, err := try(t.Context(), pool, ":"+strings.Repeat(" ", limit))
		if fault.KindOf(err) != fault.Usage {
			t.Errorf("past the limit: %v", err)
		}
		if out := mustRun(t, pool, ":"+strings.Repeat(" ", limit-1)); out.Status != 0 {
			t.Errorf("at the limit: %+v", out)
		}
		writeFile(t, server.Dir+"/go", "")
		if out, err := other.await(t.Context()); err != nil || out.stdout != "spared\n" {
			t.Errorf("the other command: %+v, %v", out, err)
		}
	})
}

func TestForcedCommandGetsTheLineUnchanged(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t, `ForceCommand printf '%s' "$SSH_ORIGINAL_COMMAND"`)
	const line = "show 'running-config' | include $x\n  é"
	for _, account := range []testrig.Account{server.User, server.Root} {
		if got := mustRun(t, newPool(t, byPassword(server.Addr, account)), line).stdout; got != line {
			t.Errorf("%s: got %q", account.Name, got)
		}
	}
}

func TestRedialsAfterRestart(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	pool := newPool(t, byPassword(server.Addr, server.User))
	mustRun(t, pool, "true")
	server.Restart()
	mustRun(t, pool, "true")
}

func TestPromise5SilentLinkRedialsAndRunsOnce(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	for name, link := range map[string]struct{ roundTrip, pause time.Duration }{
		"nearby":                    {0, 0},
		"far, a keepalive has gone": {40 * time.Millisecond, keepaliveInterval + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay := testrig.StartRelay(t, server.Addr, link.roundTrip)
			pool := newPool(t, byPassword(relay.Addr, server.User))
			mustRun(t, pool, "true")
			if link.roundTrip == 0 {
				pool.conns[0].roundTrip.Store(1) // whatever this machine's load made of it
			}
			relay.Silence()
			time.Sleep(link.pause)
			runs := fmt.Sprint(server.Dir, "/runs", link.roundTrip)
			if got := mustRun(t, pool, "echo >>"+runs+"; wc -l <"+runs).stdout; got != "1\n" {
				t.Errorf("ran %q times", got)
			}
		})
	}
}

func TestPromise5LostConnectionIsNeverSuccessOrRetried(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	relay := testrig.StartRelay(t, server.Addr, 0)
	pool := newPool(t, byPassword(relay.Addr, server.User))
	running := async(func() (output, error) { return try(t.Context(), pool, "echo >>"+server.Dir+"/runs; sleep 60") })
	awaitFile(t, server.Dir+"/runs")
	relay.Drop()
	_, err := running.await(t.Context())
	if cut, ok := errors.AsType[*InterruptedError](err); !ok || cut.Ended(t.Context()) {
		t.Errorf("got %v, want a cut whose end is not confirmed", err)
	}
	if got := mustRun(t, pool, "wc -l <"+server.Dir+"/runs").stdout; got != "1\n" {
		t.Errorf("ran %q times", got)
	}
}

func TestDeadLinkEndsARunningCommand(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	relay := testrig.StartRelay(t, server.Addr, 0)
	pool := newPool(t, byPassword(relay.Addr, server.User))
	running := async(func() (output, error) { return try(t.Context(), pool, "touch "+server.Dir+"/started; sleep 600") })
	awaitFile(t, server.Dir+"/started")
	relay.Silence()
	if _, err := running.await(t.Context()); !errors.Is(err, errLost) {
		t.Errorf("got %v", err)
	}
}

func TestFailedDialBesideARunningCommand(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t, noMarker)
	dialer := newDialer(t)
	pool := dialer.NewPool(t.Context(), byPassword(server.Addr, server.User))
	cut := background(t, pool, "touch "+server.Dir+"/started; sleep 60")
	awaitFile(t, server.Dir+"/started")

	writeFile(t, dialer.KnownHosts.User, "@revoked * "+string(ssh.MarshalAuthorizedKey(server.HostKeys[0])))
	_, err := try(t.Context(), pool, "true")
	wantError(t, err, "host key")
	writeFile(t, dialer.KnownHosts.User, "")
	mustRun(t, pool, "true")
	cut().Ended(t.Context())
}

// sshd sends a shell's exit status at once, ahead of the output that is still in its pipe.
func TestPromise5ALinkThatFailsAfterTheExitStatusIsNoSuccess(t *testing.T) {
	t.Parallel()
	server := testrig.StartSSHD(t)
	for name, fail := range map[string]func(*testrig.Relay){"dropped": (*testrig.Relay).Drop, "garbled": (*testrig.Relay).Garble} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay := testrig.StartRelay(t, server.Addr, 0)
			failLink := writerFunc(func(p []byte) (int, error) {
				fail(relay)
				return len(p), nil
			})
			line := `(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.3; while echo more; do sleep 0.1; done) & exit 0`
			exit, err := newPool(t, byPassword(relay.Addr, server.User)).Run(t.Context(), Command{Line: line, Stdout: failLink, Stderr: io.Discard})
			if !errors.Is(err, errLost) {
				t.Errorf("got %+v, %v", exit, err)
			}
		})
	}
}
