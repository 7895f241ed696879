package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"cofre/broker/audit"
	"cofre/broker/dial"
	"cofre/broker/wire"
	"cofre/internal/printable"
	"cofre/mask"
	"cofre/mask/mark"
	"cofre/sshexec"
	"cofre/vault"
)

const (
	// lockPatience is how long the answer to a lock may wait to say that the command has ended.
	lockPatience = 100 * time.Millisecond
	// A password that takes longer than promptly to come is waiting on a dialog.
	promptly = time.Second
)

// act does the task until it ends, the client goes, the time is up or the vault locks.
func (w *work) act(client context.Context) wire.Result {
	ctx, cancel := context.WithCancelCause(w.entry.Access)
	defer cancel(nil)
	defer context.AfterFunc(client, func() { cancel(context.Cause(client)) })()
	ctx, stop := w.withTimeout(ctx)
	defer stop()
	if err := w.gather(ctx); err != nil {
		return refusal(notStarted(w.entry, err))
	}

	w.mayReveal = sync.OnceValue(func() error { return w.askToReveal(ctx) })
	w.revealBySetting = sync.OnceValue(w.recordSetting)
	s := &w.x.streams
	s.attach(ctx, w.x.conn, w.request.Stdin, w.outputMasker())
	exit, err := w.task.do(ctx, w)
	s.detach()

	result := wire.Result{Status: wire.Status(exit.Status), Signal: exit.Signal, Ran: wire.RanYes}
	if partly, ok := errors.AsType[*unfinished](err); ok {
		result = stoppedShort(partly)
	} else if cut, ok := errors.AsType[*sshexec.CutError](err); ok {
		result = cutOff(cut, w.awaitEnd(cut))
	} else if err != nil {
		result = refusal(notStarted(w.entry, err))
	}
	result = w.owningUp(result)
	if w.hint.Load() {
		w.x.notify(w.sudoAdvice())
	}
	return s.conclude(w.entry.Access, result, w.request.ToFile)
}

// outputMasker returns the masker for what the server sends.
func (w *work) outputMasker() mask.Masker {
	m := w.masker
	m.OnUnmasked = w.revealBySetting
	return m
}

// owningUp tells of what a task may have changed before it was refused or had to
// wait. StatusWaiting asks for a blind repeat, so it is kept for reads.
func (w *work) owningUp(result wire.Result) wire.Result {
	oneFile := w.request.Op == wire.OpUpload && !w.request.Recursive
	if result.Ran != wire.RanPartly || w.reads || oneFile || result.Status != wire.StatusWaiting && result.Status != wire.StatusRefused {
		return result
	}
	cause, advice := wire.SplitAdvice(result.Message)
	result.Message = wire.Advise(fmt.Errorf("%s; what it had done by then stays, so check before running it again", cause), advice).Error()
	if result.Status == wire.StatusWaiting {
		result.Status = wire.StatusConnection
	}
	return result
}

// gather fetches the passwords that the task needs, for which the vault may
// ask the owner. The masker is made anew, so that it knows them too.
func (w *work) gather(ctx context.Context) (err error) {
	slow := time.AfterFunc(promptly, func() { w.x.notify("waiting for the owner to allow access, in the password manager's dialog") })
	defer slow.Stop()
	for hop := w.entry; hop != nil; hop = hop.Jump {
		if _, err := hop.Credential(ctx); err != nil {
			return err
		}
	}
	if w.task.needsSudo && w.entry.Address.User != "root" {
		if w.sudo, err = sudoOf(ctx, w.entry); err != nil {
			return err
		}
	}
	masker, err := w.broker.maskerFor(ctx, w.entry)
	if err == nil {
		w.masker = masker
	}
	return err
}

func sudoOf(ctx context.Context, entry *vault.Entry) (*sshexec.Sudo, error) {
	if entry.SudoFrom == nil {
		return new(sshexec.Sudo), nil
	}
	stored, err := entry.SudoFrom.Credential(ctx)
	switch {
	case err != nil:
		return nil, err
	case stored.Password.Empty(), stored.KeyPlace == vault.KeyAttached, stored.KeyPlace == vault.KeyElsewhere:
		return nil, vault.Unusable(entry, errors.New("its cofre.sudo-from must name an entry with a password and no key"))
	}
	return &sshexec.Sudo{Password: stored.Password}, nil
}

// command runs a line, with the client's streams.
func (w *work) command(ctx context.Context, line string) (sshexec.Exit, error) {
	s := &w.x.streams
	command := sshexec.Command{Line: line, Stdout: s.stdout, Stderr: s.stderr, Elevates: w.elevates}
	if sshexec.StartsWithSudo(line) {
		command.Sudo = w.sudo
	}
	if w.elevates {
		command.Stderr = io.MultiWriter(s.stderr, &w.hint)
	}
	if s.stdin != nil {
		command.Stdin = mark.Guard(s.stdin)
	}
	if !w.task.exact {
		return w.run(ctx, command)
	}
	exact := w.inspect(s.raw)
	command.Stdout = exact
	exit, err := w.run(ctx, command)
	if err == nil {
		if err := exact.Close(); err != nil {
			return exit, &unfinished{err}
		}
	}
	return exit, err
}

func (w *work) run(ctx context.Context, command sshexec.Command) (sshexec.Exit, error) {
	command.OnNewHost = func(name, fingerprint string) { w.x.notify(dial.NewHostNotice(name, fingerprint)) }
	if !command.Subsystem {
		command.IfNotUnix = func() error { return w.decideNonUnix(ctx) }
	}
	return w.broker.pools.of(w.entry).Run(ctx, command)
}

// awaitEnd reports whether a cut command is known to be over. After a lock the
// caller is not kept waiting for that, and the audit log gets the news later.
func (w *work) awaitEnd(cut *sshexec.CutError) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(w.entry.Access, func() { time.AfterFunc(lockPatience, cancel) })()
	if cut.Ended(ctx) {
		return true
	}
	w.x.afterwards = func() {
		if cut.Ended(context.Background()) {
			w.broker.note(audit.Record{Event: audit.Stopped, ID: w.record.ID, Entry: w.entry.Name})
		}
	}
	return false
}

// A sudoHint watches stderr for a sudo that had no way to get its password.
type sudoHint struct{ atomic.Bool }

func (h *sudoHint) Write(p []byte) (int, error) {
	for _, complaint := range []string{"a terminal is required", "no tty present", "a password is required"} {
		if bytes.Contains(p, []byte(complaint)) {
			h.Store(true)
		}
	}
	return len(p), nil
}

func (w *work) sudoAdvice() string {
	if w.task.needsSudo {
		return "sudo wanted a password that cofre could not give. If this entry logs in by key, the owner must run " +
			"`cofre set " + printable.ShellWord(w.entry.Name) + " sudo-password` in another terminal; else run the whole line with --sudo"
	}
	return "cofre gives sudo its password only where the line starts with sudo; put it first, or run the whole line as root with --sudo"
}
