package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"cofre/broker/client"
	"cofre/broker/wire"
)

// An outcome is what each tool that reaches a server tells.
type outcome struct {
	client.Report
	Notices []string `json:"notices,omitempty" jsonschema:"messages from cofre itself, not from the server"`
}

// A command's own status is no failure of the tool: grep exits with 1 all day.
func (o outcome) failed() bool { return o.Error != "" }

func (t tools) send(ctx context.Context, command client.Command) (o outcome) {
	command.Notify = func(line string) { o.Notices = append(o.Notices, line) }
	command.Timeout = cmp.Or(command.Timeout, maxTimeout)
	o.Report = t.daemon.Report(ctx, command)
	if o.failed() && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		o.Status, o.Error = wire.StatusTimeout, fmt.Sprintf("the call's limit of %v passed: %s", callLimit, o.Error)
	}
	return o
}

// An output is an outcome with its streams.
type output struct {
	outcome
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func (t tools) capture(ctx context.Context, command client.Command) output {
	var stdout, stderr clip
	command.Stdout, command.Stderr = &stdout, &stderr
	o := output{outcome: t.send(ctx, command)}
	o.Stdout, o.Stderr = o.show("stdout", &stdout), o.show("stderr", &stderr)
	return o
}

// show returns a stream as text, and notes each way in which that is not what was sent.
func (o *outcome) show(name string, stream *clip) string {
	text, cut := stream.text()
	if cut {
		o.Notices = append(o.Notices, name+" is cut to its head and tail; to see the rest, narrow it with grep or sed -n")
	}
	if !utf8.ValidString(text) {
		o.Notices = append(o.Notices, name+" is not UTF-8, and has U+FFFD in place of some bytes; do not keep it as a copy")
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
