package files

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/archive"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/mask"
	"cofre/mask/mark"
	"cofre/policy"
	sshfiles "cofre/sshexec/files"
)

// An Upload is the gate.Action that stores the archive on the caller's stdin.
type Upload struct {
	Request wire.Upload
	Pools   *dial.Pools
}

func (u Upload) need(path string) gate.Need {
	return gate.Need{Entry: u.Request.Entry, Intent: policy.WriteFile{Path: path, Sudo: u.Request.Sudo}}
}

func (u Upload) name() string { return cmp.Or(string(u.Request.Name), archive.Top) }

// target is where the upload goes, as far as the request shows. Each file is judged again as it comes.
func (u Upload) target() string {
	target := orHome(u.Request.Path)
	if target == "." || strings.HasSuffix(target, "/") {
		return path.Join(target, u.name())
	}
	return target
}

// Plan implements gate.Action.
func (u Upload) Plan() (gate.Plan, error) {
	r := u.Request
	summary := summarize("upload of "+printable.ShellWord(u.name()), r.Path, r.Sudo, r.Recursive)
	return gate.Plan{Op: r.Op(), Summary: summary, Needs: []gate.Need{u.need(u.target())}}, checkPath(wire.Text(u.target()))
}

// Run implements gate.Action.
func (u Upload) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	if streams.Stdin == nil {
		return gate.Exit{}, fault.RanNo.Wrap(wire.Unexpected())
	}
	r := u.Request
	upload := sshfiles.Upload{
		Path: string(r.Path), Name: u.name(), Recursive: r.Recursive,
		Admit: admit(ctx, grant, u.need), Restore: restorer(grant), Guard: mark.Guard,
	}
	err := withFiles(ctx, u.Pools, grant, u.need(u.target()), r.Sudo, func(server sshfiles.Server) error {
		return server.Upload(ctx, upload, streams.Stdin)
	})
	if errors.Is(err, mark.ErrFound) {
		err = notRestored("file", mask.ErrUnexplained)
	}
	if kind := fault.KindOf(err); !r.Recursive && (kind == fault.Refused || kind == fault.Waiting) {
		err = fault.RanNo.Wrap(err) // one file is replaced whole or not at all
	}
	return gate.Exit{}, err
}

// restorer returns a function that turns the masks of an edited copy back into the server's secrets.
func restorer(grant *gate.Grant) func(path string, content []byte, current func() ([]byte, error)) ([]byte, error) {
	return func(path string, content []byte, current func() ([]byte, error)) ([]byte, error) {
		if mark.Traces(content) == 0 {
			return content, nil
		}
		now, err := current()
		if err != nil {
			return nil, err
		}
		if now == nil {
			return nil, fault.WithHint(
				fault.Refused.Errorf("%s is refused: it holds masks, which turn back only in a file that has their secrets", printable.ShellWord(path)),
				"upload it to where it came from, or first copy that file here with cp on the server")
		}
		if content, err = grant.Restore(content, now); err != nil {
			return nil, notRestored(printable.ShellWord(path), err)
		}
		return content, nil
	}
}

func notRestored(file string, err error) error {
	return fault.WithHint(fault.Refused.Errorf("the server's %s stays as it was, and the new one is refused: %w", file, err),
		"get a fresh copy of that very file with `cofre cp --masked` (or read_file), and leave its masks as they are")
}
