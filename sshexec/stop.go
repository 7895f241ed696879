package sshexec

import (
	"context"
	"time"

	"golang.org/x/crypto/ssh"
)

// An InterruptedError means that a command was sent, but did not report an exit status.
type InterruptedError struct {
	// Cause is the context's cause, or the connection's failure.
	Cause error

	stopping *future[bool] // nil if the command could not be signalled
}

func (e *InterruptedError) Error() string { return e.Cause.Error() }
func (e *InterruptedError) Unwrap() error { return e.Cause }

// Ended reports whether the command is known to have ended on the server. It waits for the
// attempt to end it, for at most 2 s or until ctx ends.
func (e *InterruptedError) Ended(ctx context.Context) bool {
	if e.stopping == nil {
		return false
	}
	ended, _ := e.stopping.await(ctx)
	return ended
}

// stop ends the command in the background. Closing the channel is not enough, because the
// server leaves the process running.
func (e *execution) stop(cause error) *InterruptedError {
	return &InterruptedError{Cause: cause, stopping: async(func() (bool, error) {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		ended := e.end(ctx)
		e.drain()
		go e.channel.close()
		e.pool.release(e.conn, ended)
		return ended, nil
	})}
}

func (e *execution) end(ctx context.Context) bool {
	// A signal sent ahead of the exec request would find nothing to end.
	if accepted, err := e.exec.await(ctx); !accepted || e.channel.hasEnded() {
		return err == nil
	}
	swept := e.sweepFirst(ctx)
	if swept == notSwept {
		swept = e.sweepAfter(ctx, e.conn.features.signals && e.signal(ctx))
	}
	switch swept {
	case sweptClean:
		return e.endsWithin(ctx, stopTimeout)
	case sweptSomeLeft:
		return false
	}
	if e.channel.hasEnded() {
		return true
	}
	// Send KILL anyway: some servers deliver signals without confirming it. If signals reach only
	// the shell, its exit does not prove that the command has ended.
	e.channel.signal(ctx, ssh.SIGKILL)
	return e.conn.features.signals && e.endsWithin(ctx, killGrace)
}

// signal sends TERM, then KILL if needed. It reports whether the server confirmed the TERM.
func (e *execution) signal(ctx context.Context) bool {
	for !e.channel.signal(ctx, ssh.SIGTERM) {
		// sshd signals a process group, which a command that has only just started does not have yet.
		if e.conn.features.sweep != sweepIfSignalled || time.Since(e.sent) > startGrace || e.endsWithin(ctx, openPause) || ctx.Err() != nil {
			return false
		}
	}
	if !e.endsWithin(ctx, termGrace) && e.channel.signal(ctx, ssh.SIGKILL) {
		e.endsWithin(ctx, killGrace)
	}
	return true
}

func (e *execution) endsWithin(ctx context.Context, grace time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	e.drain()
	return e.channel.waitEnded(ctx)
}
