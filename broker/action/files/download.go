package files

import (
	"context"
	"io"

	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/policy"
	sshfiles "cofre/sshexec/files"
)

// A Download is the gate.Action that sends the caller a file or a tree.
type Download struct {
	Request wire.Download
	Pools   *dial.Pools
}

func (d Download) need(path string) gate.Need {
	return gate.Need{Entry: d.Request.Entry, Intent: policy.ReadFile{Path: path, Sudo: d.Request.Sudo}}
}

// Plan implements gate.Action.
func (d Download) Plan() (gate.Plan, error) {
	r, verb, output := d.Request, "download", gate.ExactFiles
	if r.Masked {
		verb, output = "download, masked", gate.MaskedFiles
	}
	return gate.Plan{
		Op: r.Op(), Summary: summarize(verb, r.Path, r.Sudo, r.Recursive), Needs: []gate.Need{d.need(orHome(r.Path))}, Output: output,
	}, checkPath(r.Path)
}

// Run implements gate.Action.
func (d Download) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	r := d.Request
	download := sshfiles.Download{Path: string(r.Path), Recursive: r.Recursive, Admit: admit(ctx, grant, d.need)}
	if r.Masked {
		download.Rewrite = grant.Mask
	} else {
		download.Inspect = func(_ string, to io.Writer) io.WriteCloser { return grant.Inspect(to) }
	}
	return gate.Exit{}, withFiles(ctx, d.Pools, grant, d.need(orHome(r.Path)), r.Sudo, func(server sshfiles.Server) error {
		return server.Download(ctx, download, streams.Stdout)
	})
}
