// Package files has the actions that list, download and upload a server's files.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"cofre/broker/action/run"
	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/policy"
	"cofre/sshexec"
	sshfiles "cofre/sshexec/files"
)

// A List is the gate.Action that lists a directory.
type List struct {
	Request wire.ListFiles
	Pools   *dial.Pools
}

func (l List) need() gate.Need {
	return gate.Need{Entry: l.Request.Entry, Intent: policy.ListFiles{Path: orHome(l.Request.Path), Sudo: l.Request.Sudo}}
}

// Plan implements gate.Action.
func (l List) Plan() (gate.Plan, error) {
	summary := summarize("list", l.Request.Path, l.Request.Sudo, false)
	return gate.Plan{Op: l.Request.Op(), Summary: summary, Needs: []gate.Need{l.need()}}, checkPath(l.Request.Path)
}

// Run implements gate.Action.
func (l List) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	return gate.Exit{}, withFiles(ctx, l.Pools, grant, l.need(), l.Request.Sudo, func(server sshfiles.Server) error {
		return server.List(ctx, string(l.Request.Path), streams.Stdout)
	})
}

func orHome(path wire.Text) string { return cmp.Or(string(path), ".") }

func summarize(verb string, path wire.Text, sudo, recursive bool) string {
	summary := fmt.Sprintf("(%s) %s", verb, printable.ShellWord(orHome(path)))
	if recursive {
		summary += " and all below it"
	}
	return run.AsRoot(sudo, summary)
}

func checkPath(path wire.Text) error { return run.CheckMasks("path", string(path)) }

// withFiles runs an operation on a server's files, and returns its error ready for the gate.
func withFiles(ctx context.Context, pools *dial.Pools, grant *gate.Grant, need gate.Need, sudo bool, operation func(sshfiles.Server) error) error {
	server, err := run.Open(ctx, pools, grant, need, sudo)
	if err != nil {
		return err
	}
	var reached atomic.Bool
	err = operation(sshfiles.Server{Sudo: server.Sudo, Run: func(ctx context.Context, command sshexec.Command) (sshexec.Exit, error) {
		command.OnStart = func() { reached.Store(true) }
		return server.Exec(ctx, command)
	}})
	if refusal, ok := errors.AsType[*sshfiles.PathError](err); ok {
		err = fault.WithHint(fault.Failed.Errorf("on %s, %w", server.Entry.Name, err), pathHint(refusal, server.Sudo != nil))
	}
	switch kind := fault.KindOf(err); {
	case err == nil:
		return nil
	case !reached.Load():
		return server.NotStarted(err)
	case kind == fault.Failed, kind == fault.Refused, kind == fault.Waiting:
		return err
	}
	return fmt.Errorf("cut off before the end: %w", err)
}

func pathHint(refusal *sshfiles.PathError, isRoot bool) fault.Hint {
	switch {
	case !isRoot && (errors.Is(refusal, sshfiles.ErrOwner) || errors.Is(refusal, fs.ErrPermission)):
		return "try --sudo"
	case strings.ContainsAny(refusal.Path, "*?"):
		return "wildcards are not expanded: copy the folder with -r"
	}
	return ""
}

// admit returns a function that has the gate decide on each file of a copy.
func admit(ctx context.Context, grant *gate.Grant, need func(path string) gate.Need) func(path string) error {
	return func(path string) error {
		if err := grant.Require(ctx, need(path)); err != nil {
			return fmt.Errorf("the copy stopped before %s: %w", printable.ShellWord(path), err)
		}
		return nil
	}
}
