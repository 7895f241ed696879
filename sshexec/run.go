package sshexec

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

var (
	errNoSession = errors.New("the server refuses to open a session")
	errLost      = errors.New("the connection was lost")
	errNoStatus  = errors.New("the server sent no exit status")
)

// A Command is a line for the server's shell, with its streams. No stream may block after the
// command's context ends.
type Command struct {
	Line string
	// Prelude is shell text that is sent ahead of Line, to a Unix server.
	Prelude string
	// Subsystem means that Line names an SSH subsystem, such as sftp.
	Subsystem bool
	// Script, if set, runs in the place of Line.
	Script *Script
	// Sudo, if set, gives the password to each sudo that the command runs.
	Sudo *Sudo
	// Root runs all of the command through sudo. It needs Sudo.
	Root bool
	// Env is sent on the channel's stdin, once the account has proved that it runs sh.
	Env []Variable
	// Stdin may be nil. It is first read once the command has been sent.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Elevates is set if part of the command may run as root. Ending it then needs sudo.
	Elevates bool
	// AvoidForcedCommand is for a Script that the caller did not ask for. If the account has a
	// forced command, Run fails with ErrNoShell. If cofre cannot keep one from starting, it fails with ErrShellUnknown.
	AvoidForcedCommand bool
	// EndsAtEOF marks a Script that closing its channel ends, as it does a subsystem. Both can share any connection.
	EndsAtEOF bool
	// Optional makes the command fail at once unless an open connection has room for it.
	Optional bool
	// Parking, if set, lets a subsystem wait for a later request. Run fills it in.
	Parking *Parking
	// OnWait is called if the command has to wait for a place on a connection.
	OnWait func()
	// OnNewHost is called for each newly recorded host key, before the command starts or its login fails.
	OnNewHost func(name, fingerprint string)
	// IfNotUnix is called after the login, before anything is sent, unless the
	// server's version line shows it to be Unix. If it returns an error, Run
	// returns that error and the command does not run. It may block.
	IfNotUnix func() error
	// OnStart is called once the server has accepted the command.
	OnStart func()
}

// Run runs a command and waits for it. An *InterruptedError means that the command was sent
// and its outcome is unknown. After any other error, it did not run.
func (p *Pool) Run(ctx context.Context, command Command) (Exit, error) {
	l, ch, err := p.channelFor(ctx, command)
	if err != nil {
		return Exit{}, err
	}
	password := p.account.sudoPassword(command.Sudo)
	endTurn, err := p.account.awaitSudoTurn(ctx, password)
	if err != nil {
		go ch.close()
		p.release(l)
		return Exit{}, err
	}
	defer endTurn()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	c := l.conn
	if command.Parking != nil {
		*command.Parking = Parking{pool: p, lease: l, channel: ch}
	}
	if !c.features.unix {
		command.Prelude = ""
	}
	draining := make(chan struct{})
	e := &execution{pool: p, lease: l, conn: c, channel: ch, elevates: command.Elevates, drain: sync.OnceFunc(func() { close(draining) })}
	e.launch = newLaunch(command, password)
	e.launch.onReady = func() {
		p.account.recordSudo(password, true)
		endTurn()
	}
	e.launch.wireStreams(ctx, cancel)
	command, e.elevates = e.launch.command, e.elevates || command.Sudo != nil
	var stderr io.Reader = ch.Stderr()
	// Ending the command takes a second request, which is safe only on an account that has a shell and no forced command.
	if !e.launch.hasScript {
		command, stderr = e.askForShell(command, stderr)
	} else if command.AvoidForcedCommand && !p.knowsShell(c) {
		command.Line = padToBlockForcedCommand(command.Line)
	}
	// Here the line leaves for the server.
	e.exec = ch.start(command, p.acceptsEnvMarker.Load(), func() { go e.copyInput(ctx, cancel, command.Stdin) })
	runtime.Gosched() // so that the goroutine that sends the line usually runs before those below
	if c.features.openSSH {
		c.preopenChannel()
	}
	var output sync.WaitGroup
	output.Go(func() { copyOutput(ctx, cancel, draining, command.Stdout, ch) })
	var expiry expiredPasswordWatch
	output.Go(func() { copyOutput(ctx, cancel, draining, command.Stderr, io.TeeReader(stderr, &expiry)) })
	finished := async(func() (Exit, error) {
		accepted, err := e.exec.await(ctx)
		if err == nil && !accepted {
			return Exit{}, ErrRefused
		}
		if accepted && command.OnStart != nil {
			command.OnStart()
		}
		output.Wait()
		return c.outcome(ch)
	})

	exit, err := finished.await(ctx)
	switch {
	case errors.Is(err, ErrRefused):
		e.drain()
		go ch.close()
	case ctx.Err() != nil: // even if there is an exit status, output may have been dropped
		cut := e.stop(context.Cause(ctx))
		// A script that stalled while it waited for sudo or for variables has not started the line.
		if stall, ok := errors.AsType[stallError](cut); ok && stall.certain && e.launch.begun() {
			return Exit{}, stall
		}
		return Exit{}, cut
	case err != nil:
		p.discard(l)
		return Exit{}, &InterruptedError{Cause: err}
	case expiry.sawNotice(exit) && c.refusesCommands(ctx):
		p.discard(l) // the connection stays restricted after the password is changed
		return Exit{}, &InterruptedError{Cause: errLikelyExpired, Exited: true}
	default:
		c.ranCommand.Store(true)
		if e.launch.hasScript {
			p.noteShell(c, e.launch.begun())
		}
		if exit, err = e.launch.result(exit); errors.Is(err, ErrSudoRejected) {
			p.account.recordSudo(password, false)
		}
	}
	c.preopenChannel() // does nothing if a channel is already open
	p.release(l)
	return exit, err
}

// channelFor returns a lease and a channel for the command. Nothing has been sent yet, so it can safely retry.
func (p *Pool) channelFor(ctx context.Context, command Command) (*lease, *channel, error) {
	if command.OnWait != nil {
		command.OnWait = sync.OnceFunc(command.OnWait)
	}
	if command.AvoidForcedCommand && p.mayStartForcedCommand() {
		return nil, nil, ErrShellUnknown
	}
	for failures := 0; ; {
		l, err := p.acquire(ctx, command)
		p.account.reportNewHosts(command.OnNewHost)
		if err != nil {
			return nil, nil, err
		}
		c := l.conn
		if confirm := command.IfNotUnix; confirm != nil && !c.features.unix {
			p.release(l) // IfNotUnix may wait for the owner
			if err := confirm(); err != nil {
				return nil, nil, err
			}
			command.IfNotUnix = nil
			continue
		}
		if err := p.checkSupported(c, command); err != nil {
			p.release(l)
			return nil, nil, err
		}
		ch, err := c.channelWithRetry(ctx)
		switch {
		case ctx.Err() != nil:
			if err == nil {
				go ch.close()
			}
			p.release(l)
			return nil, nil, context.Cause(ctx)
		case err == nil:
			c.served.Store(true)
			return l, ch, nil
		case errors.Is(err, errNoSession) && p.shrink(l):
			p.release(l)
			continue
		case errors.Is(err, errNoReply):
			p.dropSilent()
		}
		p.discard(l)
		// An old connection may simply have died. A new one that fails shows a fault of the server's.
		if !c.served.Load() {
			if failures++; failures > 1 {
				return nil, nil, err
			}
		}
	}
}

// IsUnix logs in, and reports whether the server is known to be Unix. It runs nothing.
func (p *Pool) IsUnix(ctx context.Context) (bool, error) {
	l, err := p.acquire(ctx, Command{})
	if err != nil {
		return false, err
	}
	defer p.release(l)
	return l.conn.features.unix, nil
}

// channelWithRetry retries a refused channel, because sshd is slow to free closed ones.
func (c *conn) channelWithRetry(ctx context.Context) (*channel, error) {
	for range openTries {
		ch, err := c.liveChannel(ctx)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			if err != nil && !errors.Is(err, errNoReply) {
				err = errClosed
			}
			return ch, err
		}
		c.makeRoom(ctx)
		time.Sleep(openPause)
	}
	return nil, errNoSession
}

// An execution is a command that has been sent.
type execution struct {
	pool     *Pool
	lease    *lease
	conn     *pooledConn
	channel  *channel
	exec     *future[bool]
	elevates bool
	launch   *launch
	// shellProved is nil unless the line carries a proof of the shell. It is closed when that proof arrives.
	shellProved chan struct{}
	// inputEnded is set once the command has been sent all of its input.
	inputEnded atomic.Bool
	// drain starts discarding a cancelled command's output, so that its channel can close. Until
	// then the window stays full, so output cannot delay the requests that end the command.
	drain func()
}

// outcome waits for a channel to close, and returns how its command ended.
func (c *conn) outcome(ch *channel) (Exit, error) {
	<-ch.closed
	exit := ch.exit.Load()
	switch {
	case ch.lost && (exit == nil || c.features.openSSH): // sshd sends the exit status ahead of the last output
		return Exit{}, errLost
	case exit == nil:
		return Exit{}, errNoStatus
	}
	return *exit, nil
}

// copyOutput copies one output stream. After a cancellation it waits for draining, and discards the rest.
func copyOutput(ctx context.Context, cancel context.CancelCauseFunc, draining <-chan struct{}, to io.Writer, from io.Reader) {
	chunk := make([]byte, minChunk)
	for {
		n, err := from.Read(chunk)
		if n > 0 && ctx.Err() == nil {
			if _, err := to.Write(chunk[:n]); err != nil {
				cancel(err)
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

// copyInput copies stdin. It sends EOF only at the real end of the input, so that a command
// never mistakes partial input for all of it.
func (e *execution) copyInput(ctx context.Context, cancel context.CancelCauseFunc, stdin io.Reader) {
	ch := e.channel
	if stdin != nil {
		chunk := make([]byte, 8*minChunk)
		for {
			n, err := stdin.Read(chunk)
			if ctx.Err() != nil { // a cut may look like the end of stdin
				return
			}
			if _, err := ch.Write(chunk[:n]); err != nil {
				return // the command need not read all its input
			}
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				cancel(err)
				return
			}
		}
	}
	e.inputEnded.Store(true)
	_ = ch.CloseWrite()
}
