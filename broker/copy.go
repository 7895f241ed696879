package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"cofre/broker/audit"
	"cofre/broker/wire"
	"cofre/internal/archive"
	"cofre/internal/printable"
	"cofre/mask"
	"cofre/mask/mark"
	"cofre/policy"
	"cofre/sshexec"
	"cofre/sshexec/files"
)

// An unfinished is the failure of a task that had reached its server, and left nothing running there.
type unfinished struct{ error }

func (u *unfinished) Unwrap() error { return u.error }

// files runs an operation on the server's files.
func (w *work) files(operation func(files.Server) error) (sshexec.Exit, error) {
	var reached atomic.Bool
	err := operation(files.Server{Sudo: w.sudo, Run: func(ctx context.Context, command sshexec.Command) (sshexec.Exit, error) {
		command.OnStart = func() { reached.Store(true) }
		return w.run(ctx, command)
	}})
	if refusal, ok := errors.AsType[*files.PathError](err); ok {
		err = wire.Failf(wire.StatusFailed, "on %s, %w", w.entry.Name, wire.Advise(err, w.pathAdvice(refusal)))
	}
	if err != nil && reached.Load() {
		err = &unfinished{err}
	}
	return sshexec.Exit{}, err
}

func (w *work) pathAdvice(refusal *files.PathError) string {
	switch {
	case w.sudo == nil && (errors.Is(refusal, files.ErrOwner) || strings.Contains(strings.ToLower(refusal.Err.Error()), "permission denied")):
		return "try --sudo"
	case strings.ContainsAny(refusal.Path, "*?"):
		return "wildcards are not expanded: copy the folder with -r"
	}
	return ""
}

func listFiles(ctx context.Context, w *work) (sshexec.Exit, error) {
	return w.files(func(server files.Server) error { return server.List(ctx, string(w.request.Path), w.x.streams.stdout) })
}

func download(ctx context.Context, w *work) (sshexec.Exit, error) {
	d := files.Download{Path: string(w.request.Path), Recursive: w.request.Recursive, Admit: w.admit(reading)}
	if w.task.exact {
		d.Inspect = func(_ string, to io.Writer) io.WriteCloser { return w.inspect(to) }
	} else {
		d.Rewrite = func(content []byte) ([]byte, error) {
			masked, count, err := w.outputMasker().Copy(content)
			w.x.streams.rewritten.Add(int64(count))
			return masked, err
		}
	}
	return w.files(func(server files.Server) error { return server.Download(ctx, d, w.x.streams.raw) })
}

func upload(ctx context.Context, w *work) (sshexec.Exit, error) {
	if w.x.streams.stdin == nil {
		return sshexec.Exit{}, wire.Unexpected()
	}
	u := files.Upload{
		Path: string(w.request.Path), Name: cmp.Or(string(w.request.Sent), archive.Top), Recursive: w.request.Recursive,
		Admit: w.admit(writing), Restore: w.restore, Guard: mark.Guard,
	}
	exit, err := w.files(func(server files.Server) error { return server.Upload(ctx, u, w.x.streams.stdin) })
	if errors.Is(err, mark.ErrFound) {
		err = &unfinished{notRestored("file", mask.ErrUnexplained)}
	}
	return exit, err
}

func (w *work) restore(path string, content []byte, current func() ([]byte, error)) ([]byte, error) {
	if mark.Traces(content) == 0 {
		return content, nil
	}
	now, err := current()
	if err != nil {
		return nil, err
	}
	if now == nil {
		return nil, wire.Failf(wire.StatusRefused, "%s is refused: it holds masks, which turn back only in a file that has their secrets; "+
			"upload it to where it came from, or first copy that file here with cp on the server", printable.ShellWord(path))
	}
	if content, err = w.masker.Restore(content, now); err != nil {
		return nil, notRestored(printable.ShellWord(path), err)
	}
	return content, nil
}

func notRestored(file string, err error) error {
	return wire.Failf(wire.StatusRefused, "the server's %s stays as it was, and the new one is refused: %w; "+
		"get a fresh copy of that very file with `cofre cp --masked` (or read_file), and leave its masks as they are", file, err)
}

// admit returns the judge of each file in a copy, which the request named only in part.
func (w *work) admit(line func(file string) string) func(path string) error {
	return func(path string) error {
		decision, err := judge(w.entry, task{judged: line(path)}.as(w.request))
		switch {
		case err != nil, decision.Verdict == policy.Allow:
			return err
		case decision.Verdict != policy.Ask:
			return wire.Failf(wire.StatusRefused, "the copy stopped before %s: %s; only the owner can change the policy", path, decision.Reason)
		case !w.approved || decision.Destructive && !w.destructive:
			return wire.Failf(wire.StatusRefused, "the copy stopped before %s: %s; to ask the owner, copy it by itself, by that very path", path, decision.Reason)
		}
		return nil
	}
}

// inspect passes an exact copy on, once the owner has allowed its secrets, if it has any.
func (w *work) inspect(to io.Writer) io.WriteCloser {
	m := w.masker
	m.VaultOnly = m.VaultOnly || w.entry.Settings.FreeDownloads
	m.Exact, m.OnUnmasked = func([]byte) error { return w.mayReveal() }, w.revealBySetting
	return m.NewWriter(to)
}

func (w *work) askToReveal(ctx context.Context) (err error) {
	record := audit.Record{Request: w.record.Request, By: w.record.By}
	if !w.approved { // else the owner was told then that the copy is exact
		target := w.target(policy.Decision{Reason: "the exact copy holds a secret", Elevates: w.elevates})
		if record.Request, record.By, err = w.await(ctx, w.broker.approvals.Await, target); err != nil {
			return fmt.Errorf("%w; a copy with masks needs no approval (`cofre cp --masked`)", err)
		}
	}
	return w.recordReveal(record)
}

// recordSetting records that a setting lets the server's own secrets out.
func (w *work) recordSetting() error {
	if w.entry.Settings.MaskVaultOnly {
		return w.recordReveal(audit.Record{By: "cofre.mask"})
	}
	return w.recordReveal(audit.Record{By: "cofre.download"})
}

func (w *work) recordReveal(record audit.Record) error {
	record.Event, record.ID, record.Entry, record.Verdict = audit.Revealed, w.record.ID, w.entry.Name, audit.Allow
	return w.broker.audit.Write(record)
}
