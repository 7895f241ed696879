package direct

import (
	"context"
	"errors"
	"fmt"

	"cofre/broker/dial"
	"cofre/internal/fault"
	"cofre/sshexec"
	"cofre/vault"
)

const shellCommand = "(the owner's interactive shell)"

// Shell gives the owner, whom the caller has checked, a terminal on an entry's
// server. No policy or mask applies.
func (c Client) Shell(ctx context.Context, entry *vault.Entry, terminal sshexec.Terminal) (sshexec.Exit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(entry.Access, func() { cancel(context.Cause(entry.Access)) })()

	c.Logins = dial.New(c.Paths, c.bus) // which record new hosts
	return c.Record(entry, "shell", shellCommand, func() (sshexec.Exit, error) {
		exit, err := c.Logins.Shell(ctx, c.Target(entry), terminal)
		if err == nil {
			return exit, nil
		}
		if _, cut := errors.AsType[*sshexec.InterruptedError](err); cut {
			err = fault.Connection.Errorf("the shell was cut off: %w", err)
		}
		return exit, fault.Connection.Default(fmt.Errorf("%s: %w", entry.Name, dial.WithAdvice(entry, err)))
	})
}
