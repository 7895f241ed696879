package run

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"cofre/internal/printable"
	"cofre/policy"
	"cofre/sshexec"
	"cofre/vault"
)

const innerSudoAdvice = "cofre gives sudo its password only where the line starts with sudo; put it first, or run the whole line as root with --sudo"

// sudoOf returns the password of the entry's cofre.sudo-from. With none, sudo gets the login's own.
func sudoOf(ctx context.Context, entry *vault.Entry) (*sshexec.Sudo, error) {
	if entry.SudoFrom == nil {
		return new(sshexec.Sudo), nil
	}
	stored, err := entry.SudoFrom.Credential(ctx)
	switch {
	case err != nil:
		return nil, err
	case stored.Password.Empty(), stored.KeyPlace == vault.KeyAttached, stored.KeyPlace == vault.KeyElsewhere:
		return nil, vault.Unusable(entry, errors.New("its cofre.sudo-from must name an entry with a password and no key"))
	}
	return &sshexec.Sudo{Password: stored.Password}, nil
}

// warnOfInnerSudo speaks before an approval is spent on a sudo that will get no password.
func warnOfInnerSudo(_ context.Context, entry *vault.Entry, decision policy.Decision, notify func(string)) error {
	if decision.Elevates && entry.Address.User != "root" {
		notify(innerSudoAdvice)
	}
	return nil
}

// sudoComplaints are what a sudo says that has no way to get its password.
var sudoComplaints = []string{"a terminal is required", "no tty present", "a password is required"}

// A phraseWatch passes stderr on, and notes whether one of some phrases came.
type phraseWatch struct {
	to      io.Writer
	phrases []string
	seen    atomic.Bool
}

func (w *phraseWatch) Write(p []byte) (int, error) {
	for _, phrase := range w.phrases {
		if bytes.Contains(p, []byte(phrase)) {
			w.seen.Store(true)
		}
	}
	return w.to.Write(p)
}

func (s *Server) sudoAdvice() string {
	if s.Sudo == nil {
		return innerSudoAdvice
	}
	return "sudo wanted a password that cofre could not give. If this entry logs in by key, the owner must run " +
		"`cofre set " + printable.ShellWord(s.Entry.Name) + " sudo-password` in another terminal; else run the whole line with --sudo"
}
