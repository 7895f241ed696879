package sshexec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

var (
	errNoSession = errors.New("the server refuses to open a session")
	errLost      = errors.New("the connection was lost")
	errNoStatus  = errors.New("the server sent no exit status")
)

// A Command is a line for the server's shell, and its streams. None of the
// streams may block past the end of the context that the command runs under.
type Command struct {
	Line string
	// Prelude is shell text that is sent ahead of Line.
	Prelude string
	// Subsystem makes Line the name of one, such as sftp.
	Subsystem bool
	// Sudo, if set, gives the password to the sudo that Line starts with.
	Sudo *Sudo
	// Stdin may be nil. It is first read once the command has started.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Elevates is set if part of the command may run as root, and so take sudo to end.
	Elevates bool
	// OnNewHost is told, before the command starts, of each host key that was just recorded.
	OnNewHost func(name, fingerprint string)
	// IfNotUnix is called after the login, before anything is sent, unless the
	// server's version line shows it to be Unix. If it returns an error, Run
	// returns that error and the command does not run. It may block.
	IfNotUnix func() error
	// OnStart is called once the server has accepted the command.
	OnStart func()
}

// Run runs a command to its end. With a *CutError the command was sent, and
// its outcome is unknown; with any other error it did not run.
func (p *Pool) Run(ctx context.Context, command Command) (Exit, error) {
	s, ch, err := p.reserve(ctx, command)
	if err != nil {
		return Exit{}, err
	}
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)

	if s.dialect.openBeside {
		s.openAhead()
	}
	draining := make(chan struct{})
	r := &run{pool: p, slot: s, channel: ch, elevates: command.Elevates, drain: sync.OnceFunc(func() { close(draining) })}
	if command.Sudo != nil {
		r.elevates = true
		if password := p.account.sudoPassword(command.Sudo); !password.Empty() {
			r.sudo, command.Line = newSudoDialog(command.Line, password, ch, command.Stderr)
			command.Stderr = r.sudo
		}
	}
	r.sent, r.exec = time.Now(), ch.start(command)
	var output sync.WaitGroup
	output.Go(func() { relay(ctx, cut, draining, command.Stdout, ch) })
	output.Go(func() { relay(ctx, cut, draining, command.Stderr, ch.Stderr()) })
	finished := begin(func() (Exit, error) {
		accepted, err := r.exec.await(ctx)
		if err == nil && !accepted {
			return Exit{}, ErrRefused
		}
		if accepted {
			if command.OnStart != nil {
				command.OnStart()
			}
			go r.feed(ctx, cut, command.Stdin)
		}
		output.Wait()
		return r.outcome()
	})

	exit, err := finished.await(ctx)
	switch {
	case errors.Is(err, ErrRefused):
		r.drain()
		go ch.close()
	case ctx.Err() != nil: // even with a status in hand: output may have been dropped
		return Exit{}, r.stop(context.Cause(ctx))
	case err != nil:
		p.release(s, false)
		return Exit{}, &CutError{Cause: err}
	case r.sudo != nil:
		if err = r.sudo.verdict(); errors.Is(err, ErrSudoRejected) {
			p.account.rejectSudo(r.sudo.password)
		}
	}
	s.openAhead() // unless there is one already
	p.release(s, true)
	return exit, err
}

// reserve finds a connection and a channel for the command. Nothing has been
// sent yet, so it is free to try again.
func (p *Pool) reserve(ctx context.Context, command Command) (*slot, *channel, error) {
	for freshFailures := 0; ; {
		s, err := p.acquire(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, host := range s.takeNewHosts() {
			if command.OnNewHost != nil {
				command.OnNewHost(host.name, host.fingerprint)
			}
		}
		if veto := command.IfNotUnix; veto != nil && !isUnix(string(s.client.ServerVersion())) {
			p.release(s, true) // the answer may take long
			if err := veto(); err != nil {
				return nil, nil, err
			}
			command.IfNotUnix = nil
			continue
		}
		if err := cmp.Or(s.dialect.check(command), p.account.sudoRejection(command.Sudo)); err != nil {
			p.release(s, true)
			return nil, nil, err
		}
		if s.roundTrip.Load() == 0 {
			freshFailures++ // unless it works
		}
		ch, err := s.insist(ctx)
		if err == nil && ctx.Err() == nil {
			return s, ch, nil
		}
		p.release(s, false)
		switch {
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case freshFailures > 1:
			return nil, nil, err
		case errors.Is(err, errSilent):
			// The others share its route, and waiting on each in turn would take long.
			p.drop(func(idle *slot) bool { return idle.link.silence() > minPatience })
		}
	}
}

// insist asks again for a channel that is refused, since sshd frees them late.
func (c *conn) insist(ctx context.Context) (*channel, error) {
	for range openTries {
		ch, err := c.ready(ctx)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			if err != nil && !errors.Is(err, errSilent) {
				err = errClosed
			}
			return ch, err
		}
		time.Sleep(openPause)
	}
	return nil, errNoSession
}

// A run is a command that has been sent.
type run struct {
	pool     *Pool
	slot     *slot
	channel  *channel
	sent     time.Time
	exec     *call[bool]
	elevates bool
	sudo     *sudoDialog // nil unless sudo is being given a password
	// drain lets a cut command's output be discarded, without which its
	// channel cannot close. Until then a full window keeps a flood of output
	// out of the way of the requests that end it.
	drain func()
}

func (r *run) outcome() (Exit, error) {
	<-r.channel.closed
	if exit := r.channel.exit.Load(); exit != nil {
		return *exit, nil
	}
	select {
	case <-r.slot.closed:
		return Exit{}, errLost
	case <-time.After(killGrace): // channels close just before their connection does
		return Exit{}, errNoStatus
	}
}

// relay copies one output stream, until a cut.
func relay(ctx context.Context, cut context.CancelCauseFunc, draining <-chan struct{}, to io.Writer, from io.Reader) {
	chunk := make([]byte, minChunk)
	for {
		n, err := from.Read(chunk)
		if n > 0 && ctx.Err() == nil {
			if _, err := to.Write(chunk[:n]); err != nil {
				cut(err)
			}
		}
		if err != nil {
			return
		}
		if ctx.Err() != nil {
			<-draining
		}
		if n == len(chunk) && n < maxChunk {
			chunk = make([]byte, 4*n)
		}
	}
}

// feed copies stdin. Only a true end of input is passed on as one: a command
// must not take part of its input for the whole.
func (r *run) feed(ctx context.Context, cut context.CancelCauseFunc, stdin io.Reader) {
	ch := r.channel
	if r.sudo != nil {
		select {
		case <-r.sudo.ready:
		case <-ctx.Done():
			return
		}
	}
	if stdin != nil {
		chunk := make([]byte, 8*minChunk)
		for {
			n, err := stdin.Read(chunk)
			if _, err := ch.Write(chunk[:n]); err != nil {
				return // the command has left its input unread, which is its right
			}
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				cut(err)
				return
			}
		}
	}
	_ = ch.CloseWrite()
}
