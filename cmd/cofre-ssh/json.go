package main

import (
	"context"
	"sync"
	"time"
	"unicode/utf8"

	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/internal/cli"
	"cofre/internal/fault"
)

// maxCaptured bounds each stream under --json, which has to hold it in memory.
const maxCaptured = 16 << 20

// A report is what --json prints. A stream that is not UTF-8 comes as base64 instead.
type report struct {
	client.Report
	Stdout       string `json:"stdout"`
	Stderr       string `json:"stderr"`
	StdoutBase64 []byte `json:"stdout_base64,omitempty"`
	StderrBase64 []byte `json:"stderr_base64,omitempty"`
}

func runJSON(ctx context.Context, command command, printing *sync.Mutex) wire.Result {
	var stdout, stderr capture
	command.Stdout, command.Stderr = &stdout, &stderr
	started := time.Now()
	result := command.do(ctx)
	if result.Err() == nil && (stdout.overflowed || stderr.overflowed) {
		result.Failure = fault.Of(fault.WithHint(fault.RanYes.Wrap(fault.Inexact.Errorf(
			"the command exited with %d, but --json keeps only the first %d MiB of a stream", result.Exit, maxCaptured>>20)),
			"without --json there is no limit"))
	}

	out := report{Report: client.NewReport(command.Entry, result, started)}
	out.Stdout, out.StdoutBase64 = stdout.content()
	out.Stderr, out.StderrBase64 = stderr.content()
	printing.Lock()
	defer printing.Unlock()
	if err := cli.PrintJSON(out); err != nil {
		result.Failure = fault.Of(out.Ran.Wrap(fault.Connection.Errorf("cannot write the output (ran: %s): %w", out.Ran, err)))
	}
	return result
}

type capture struct {
	kept       []byte
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	room := maxCaptured - len(c.kept)
	c.kept = append(c.kept, p[:min(len(p), room)]...)
	c.overflowed = c.overflowed || len(p) > room
	return len(p), nil
}

func (c *capture) content() (text string, binary []byte) {
	if utf8.Valid(c.kept) {
		return string(c.kept), nil
	}
	return "", c.kept
}
