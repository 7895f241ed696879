package main

import (
	"context"
	"os"

	"cofre/broker/wire"
	"cofre/internal/cli"
)

func runPlain(ctx context.Context, command command) wire.Result {
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	command.ToFile = cli.StoresStdout()

	var midLine bool
	command.Stdout, command.Stderr = os.Stdout, screen{os.Stderr, &midLine}
	if os.SameFile(out, errs) {
		command.Stdout = screen{os.Stdout, &midLine}
	}
	result := command.do(ctx)
	if midLine && (result.Masked > 0 || result.Err() != nil) {
		_, _ = os.Stderr.WriteString("\n")
	}
	return result
}

// A screen notes whether a message of cofre's own would start in the middle of a line.
type screen struct {
	file    *os.File
	midLine *bool
}

func (s screen) Write(p []byte) (int, error) {
	if len(p) > 0 {
		*s.midLine = p[len(p)-1] != '\n'
	}
	return s.file.Write(p)
}
