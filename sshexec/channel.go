package sshexec

import (
	"context"
	"errors"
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

// A channel is an SSH session. It stands in for ssh.Session, which cannot tell
// whether a signal was accepted and misnumbers some of them.
type channel struct {
	ssh.Channel
	closed chan struct{}        // by the server, or with the connection
	exit   atomic.Pointer[Exit] // nil until the server tells that the shell is gone
}

func openChannel(client *ssh.Client) (*channel, error) {
	session, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	ch := &channel{Channel: session, closed: make(chan struct{})}
	go ch.serve(requests)
	return ch, nil
}

func (ch *channel) serve(requests <-chan *ssh.Request) {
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
}

// exitBySignal numbers the signals of RFC 4254 as Linux does, whatever runs here.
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

func (ch *channel) request(kind string, payload []byte) *call[bool] {
	return begin(func() (bool, error) { return ch.SendRequest(kind, true, payload) })
}

func (ch *channel) exec(command string) *call[bool] {
	return ch.request("exec", ssh.Marshal(struct{ Command string }{command}))
}

func (ch *channel) start(command Command) *call[bool] {
	if command.Subsystem {
		return ch.request("subsystem", ssh.Marshal(struct{ Name string }{command.Line}))
	}
	return ch.exec(command.Prelude + command.Line)
}

// signal reports whether the server says that it delivered the signal.
func (ch *channel) signal(ctx context.Context, name ssh.Signal) bool {
	delivered, _ := ch.request("signal", ssh.Marshal(struct{ Name ssh.Signal }{name})).await(ctx)
	return delivered
}

// ended waits for the channel to close, and reports whether the command is over.
func (ch *channel) ended(ctx context.Context) bool {
	select {
	case <-ch.closed:
	case <-ctx.Done():
	}
	return ch.over()
}

func (ch *channel) over() bool { return isClosed(ch.closed) && ch.exit.Load() != nil }

func (ch *channel) close() { _ = ch.Close() }
