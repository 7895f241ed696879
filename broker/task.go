package broker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"cofre/broker/wire"
	"cofre/internal/archive"
	"cofre/internal/job"
	"cofre/internal/printable"
	"cofre/mask/mark"
	"cofre/sshexec"
)

// A task is a request of any kind, in the terms of the gate.
type task struct {
	// shown is what the owner and the audit log see, and judged the shell line that the policy does.
	shown, judged string
	// forms are the ways in which a login shell may get a command. Other tasks have none.
	forms []string
	// needsSudo is set if sudo is to be given its password, and exact if the output is not masked.
	needsSudo, exact bool
	do               func(context.Context, *work) (sshexec.Exit, error)
}

func plan(request wire.Request) (task, error) {
	place := cmp.Or(string(request.Path), ".")
	file := printable.ShellWord(place)
	var t task
	switch request.Op {
	case wire.OpRun, wire.OpCheck:
		return planCommand(request)
	case wire.OpLs:
		t = task{shown: "(list) " + file, judged: "ls " + operand(place), do: listFiles}
	case wire.OpDownload:
		t = task{shown: "(download) " + file, judged: reading(place), exact: !request.Masked, do: download}
		if request.Masked {
			t.shown = "(download, masked) " + file
		}
	case wire.OpUpload:
		name := cmp.Or(string(request.Sent), archive.Top)
		if place == "." || strings.HasSuffix(place, "/") { // for any other folder, each file is judged as it comes
			place = path.Join(place, name)
		}
		t = task{shown: fmt.Sprintf("(upload of %s) %s", printable.ShellWord(name), file), judged: writing(place), do: upload}
	default:
		return planJob(request)
	}
	if request.Recursive {
		t.shown += " and all below it"
	}
	return t.as(request), admitLine([]byte(t.judged))
}

func reading(path string) string { return "cat " + operand(path) }
func writing(path string) string { return "tee " + operand(path) }

func operand(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return printable.ShellWord(path)
}

func (t task) as(request wire.Request) task {
	t.needsSudo = request.Sudo
	if t.needsSudo {
		t.shown, t.judged = "(as root) "+t.shown, sshexec.AsRoot(t.judged)
	}
	return t
}

func planCommand(request wire.Request) (task, error) {
	line := string(request.Command)
	t := task{shown: line, judged: line, forms: []string{line}, exact: request.Exact}
	if request.Exact {
		t.shown = "(exact output) " + t.shown
	}
	if request.Detach {
		t.shown = "(detached) " + t.shown
		t.forms = append(t.forms, "sh -c "+printable.ShellWord(line))
		// A job outlives the ticket that sudo would give its shell, so all of it is root's.
		request.Sudo = request.Sudo || sshexec.StartsWithSudo(line)
		return t.as(request).runningOwn(job.Start(job.NewID(), line)), admitLine(request.Command)
	}
	t, asRoot := t.as(request), line
	if request.Sudo {
		asRoot = sshexec.AsRoot(line)
	}
	t.needsSudo = t.needsSudo || sshexec.StartsWithSudo(line)
	return t.running(line, asRoot), admitLine(request.Command)
}

func planJob(request wire.Request) (task, error) {
	t := task{shown: fmt.Sprintf("(%s) %s", request.Op, request.ID), judged: "true"}
	if request.Op == wire.OpJobKill {
		t.judged = "kill " + operand(request.ID)
	}
	t = t.as(request)
	if request.Op == wire.OpJobList {
		return t.runningOwn(job.List()), nil
	}
	id, err := job.ParseID(request.ID)
	if err != nil {
		return t, &wire.StatusError{Status: wire.StatusUsage, Err: err}
	}
	lines := map[wire.Op]string{wire.OpJobLogs: job.Logs(id, request.Lines), wire.OpJobWait: job.Wait(id, request.For), wire.OpJobKill: job.Kill(id)}
	return t.runningOwn(lines[request.Op]), nil
}

// running has the task run line or, where that takes sudo, withSudo.
func (t task) running(line, withSudo string) task {
	t.do = func(ctx context.Context, w *work) (sshexec.Exit, error) {
		if w.sudo != nil {
			return w.command(ctx, withSudo)
		}
		return w.command(ctx, line)
	}
	return t
}

// runningOwn is for a line of cofre's own, which is one program.
func (t task) runningOwn(line string) task { return t.running(line, "sudo "+line) }

func admitLine(line []byte) error {
	switch {
	case len(bytes.TrimSpace(line)) == 0:
		return wire.Failf(wire.StatusUsage, "the command is empty, and cofre opens no interactive shell")
	case mark.In(line):
		return wire.Failf(wire.StatusRefused, "the command did not run: it %w", mark.ErrFound)
	}
	return nil
}
