package sshexec

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// ErrRefused means that the server would not start a command or a subsystem.
var ErrRefused = errors.New("the server refused to run the command: the account may allow only a terminal, or SFTP")

// An Exit is how a command ended.
type Exit struct {
	// Status is the command's own, or 128 plus the number of Signal.
	Status int
	Signal string
}

// A channel is an SSH session. It replaces ssh.Session, which cannot tell whether a signal was
// accepted, and misnumbers some signals.
type channel struct {
	ssh.Channel
	marker string               // identifies the command's processes, if the server takes it
	closed chan struct{}        // closed when the server closes the channel, or the connection ends
	exit   atomic.Pointer[Exit] // nil until the server reports that the shell has exited
	// lost is set before closed is closed, if the connection had failed by then. The server may not have finished the channel.
	lost bool
}

func openChannel(client *ssh.Client, over *link) (*channel, error) {
	session, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	ch := &channel{Channel: session, marker: newMarker(), closed: make(chan struct{})}
	go ch.serve(requests, over)
	return ch, nil
}

// newMarker returns digits, so that the output of env has nothing that looks like a password.
// The width is fixed, so that no marker is the start of another.
func newMarker() string { return fmt.Sprintf("%020d", rand.Uint64()) }

func (ch *channel) serve(requests <-chan *ssh.Request, over *link) {
	defer close(ch.closed)
	for request := range requests {
		var status struct{ Status uint32 }
		var signal struct {
			Name string
			Rest []byte `ssh:"rest"`
		}
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &status) == nil:
			// Windows has wider statuses, and cutting one to a byte could make it 0.
			ch.exit.Store(&Exit{Status: int(min(status.Status, 255))})
		case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &signal) == nil:
			ch.exit.Store(exitBySignal(signal.Name))
		}
		_ = request.Reply(false, nil)
	}
	ch.lost = over.hasFailed()
}

// exitBySignal gives the signals of RFC 4254 their Linux numbers, on every platform.
func exitBySignal(name string) *Exit {
	number, ok := map[string]int{
		"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8, "KILL": 9,
		"USR1": 10, "SEGV": 11, "USR2": 12, "PIPE": 13, "ALRM": 14, "TERM": 15,
	}[name]
	if !ok {
		name = "unknown"
	}
	return &Exit{Status: 128 + number, Signal: name}
}

func (ch *channel) request(kind string, payload []byte) *future[bool] {
	return async(func() (bool, error) { return ch.SendRequest(kind, true, payload) })
}

func (ch *channel) exec(command string) *future[bool] {
	return ch.request("exec", ssh.Marshal(struct{ Command string }{command}))
}

// sendMarker asks the server to put the channel's marker in the command's environment.
func (ch *channel) sendMarker(wantReply bool) (accepted bool, err error) {
	return ch.SendRequest("env", wantReply, ssh.Marshal(struct{ Name, Value string }{"LC_COFRE", ch.marker}))
}

// start sends a command, and calls ready once its input may follow. The result tells whether the server accepted it.
func (ch *channel) start(command Command, acceptsEnvMarker bool, ready func()) *future[bool] {
	kind, payload := "exec", ssh.Marshal(struct{ Line string }{command.Prelude + command.Line})
	if command.Subsystem {
		kind, payload = "subsystem", ssh.Marshal(struct{ Name string }{command.Line})
	}
	return async(func() (bool, error) {
		if command.Subsystem || !acceptsEnvMarker {
			accepted, err := ch.SendRequest(kind, true, payload)
			if accepted {
				ready()
			}
			return accepted, err
		}
		// The ssh package cannot send input behind a request that awaits its reply. So the reply
		// comes from a second request: sshd takes a marker only while no command has started.
		if _, err := ch.SendRequest(kind, false, payload); err != nil {
			return false, err
		}
		ready()
		notStarted, err := ch.sendMarker(true)
		if ch.exit.Load() != nil { // the channel may have closed before the reply
			return true, nil
		}
		return err == nil && !notStarted, err
	})
}

// refuseOutput asks OpenSSH to close the command's stdout, and to leave its stdin open.
func (ch *channel) refuseOutput() { _, _ = ch.SendRequest("eow@openssh.com", false, nil) }

// signal reports whether the server says that it delivered the signal.
func (ch *channel) signal(ctx context.Context, name ssh.Signal) bool {
	ctx, cancel := context.WithTimeout(ctx, minReplyTimeout)
	defer cancel()
	delivered, _ := ch.request("signal", ssh.Marshal(struct{ Name ssh.Signal }{name})).await(ctx)
	return delivered
}

// waitEnded waits for the channel to close, and reports whether the command has ended.
func (ch *channel) waitEnded(ctx context.Context) bool {
	select {
	case <-ch.closed:
	case <-ctx.Done():
	}
	return ch.hasEnded()
}

func (ch *channel) hasEnded() bool { return isClosed(ch.closed) && ch.exit.Load() != nil }

func (ch *channel) close() { _ = ch.Close() }
