package main

import (
	"context"
	"fmt"
	"os"

	"cofre/broker/wire"
	"cofre/internal/archive"
	"cofre/internal/fault"
)

// runToFile keeps stdout only if the command succeeds, so that half a dump never passes for a whole one.
func runToFile(ctx context.Context, command command, path string) wire.Result {
	file, err := archive.Create(path)
	if err != nil {
		return wire.Failed(fmt.Errorf("nothing ran: %w", err))
	}
	defer file.Close()

	command.Exact, command.Stdout, command.Stderr = true, file, os.Stderr
	result := command.do(ctx)
	switch {
	case result.Status() == 0:
		if err := file.Commit(); err != nil {
			result.Failure = fault.Of(fault.RanYes.Wrap(fmt.Errorf("the command ran, and its output is lost: %w", err)))
		}
	case result.Ran() != fault.RanNo:
		command.Notify(path + " was not written, since the command failed")
	}
	return result
}
