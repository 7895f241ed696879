//go:build soak

package broker

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"cofre/broker/wire"
	"cofre/dev/testrig"
	"cofre/internal/fault"
	"cofre/internal/guess"
	"cofre/internal/secret"
)

// loadSlack is added to a stated limit, for a loaded machine.
const loadSlack = 5 * time.Second

func endless(text string) func(net.Conn) {
	return func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(conn, text)
		}
	}
}

func TestSoakServersWithNoEnd(t *testing.T) {
	banners := &ssh.ServerConfig{
		PreAuthConnCallback: func(conn ssh.ServerPreAuthConn) {
			for conn.SendAuthBanner(strings.Repeat("welcome\n", 100)) == nil {
				time.Sleep(time.Millisecond)
			}
		},
		PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, errors.ErrUnsupported },
	}
	prompts := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		for {
			if _, err := ask("", "", nil, nil); err != nil {
				return nil, err
			}
		}
	}}
	server := testrig.StartSSHD(t)
	d := start(t, login("web", server.Addr, server.User),
		login("line", testrig.Listen(t, endless("x")), server.User),
		login("lines", testrig.Listen(t, endless("welcome\r\n")), server.User),
		login("prompts", testrig.FakeSSH(t, prompts, nil), server.User),
		login("banners", testrig.FakeSSH(t, banners, nil), server.User))
	before := d.baseline()

	var refused sync.WaitGroup
	refuse := func(c command, limit time.Duration, status int, ran fault.Ran) {
		refused.Go(func() {
			began := time.Now()
			got := d.runWith(t.Context(), c)
			took := time.Since(began)
			t.Logf("%s, after %v: %s", c.Name, took, got.message())
			if got.want(t, status, ran, ""); took > limit+loadSlack {
				t.Errorf("%s took %v, and the limit is %v", c.Name, took, limit)
			}
		})
	}
	for name, limit := range map[string]time.Duration{"line": 0, "lines": 0, "prompts": 0, "banners": 15 * time.Second} {
		refuse(command{Name: name, Line: "true"}, limit, 255, fault.RanNo)
	}
	refuse(command{Name: "web", Line: "yes", Stdout: io.Discard, Timeout: 5 * time.Second}, 7*time.Second, 124, fault.RanPartly)
	for range 50 {
		d.run("web", "true").wantOK(t)
	}
	refused.Wait()
	d.rest()
	before.wantBack(t)
}

func TestSoakSocketFlood(t *testing.T) {
	server := testrig.StartSSHD(t)
	d := start(t, login("web", server.Addr, server.User))
	before := d.baseline()

	almostWhole := "H\x00\x08\x00\x00" + strings.Repeat("x", wire.MaxFrame-1)
	flood := make([]net.Conn, 3000)
	for n := range flood {
		socket, err := net.Dial("unix", d.Paths.Socket)
		must(t, err)
		flood[n] = socket
		// Nothing, as much of a large frame as the daemon will take, and a frame that is too large.
		must(t, socket.SetWriteDeadline(time.Now().Add(2*time.Millisecond)))
		_, _ = io.WriteString(socket, []string{"", almostWhole, "H\xff\xff\xff\xff"}[n%3])
		if n%100 == 0 {
			d.run("web", "true").wantOK(t)
		}
	}
	// Each client that is still in time holds one goroutine, and no more than it has sent.
	if during := measure(t); during.goroutines > before.goroutines+len(flood) || during.heap > before.heap+len(flood)/3*2*wire.MaxFrame {
		t.Errorf("from %+v to %+v", before, during)
	}
	d.rest()
	for _, socket := range flood {
		must(t, socket.SetDeadline(time.Now().Add(requestTimeout+loadSlack)))
		result(t, wire.NewConn(socket)).want(t, 2, fault.RanNo, "not cofre's protocol")
		must(t, socket.Close())
	}
	before.wantBack(t)
}

func TestSoakGuessFlood(t *testing.T) {
	d := start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	var guessers sync.WaitGroup
	var turnedAway atomic.Int32
	for range 10 * guess.MaxWaiting {
		guessers.Go(func() {
			if _, err := d.Unlock(ctx, secret.New("wrong"), ""); err != nil && strings.Contains(err.Error(), "which is the limit") {
				turnedAway.Add(1)
			}
		})
	}
	d.lock()
	if guessers.Wait(); turnedAway.Load() < 8*guess.MaxWaiting {
		t.Errorf("only %d guesses were turned away", turnedAway.Load())
	}
	d.unlock() // once they have gone
}
