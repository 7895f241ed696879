package broker

import (
	"errors"
	"fmt"

	"cofre/broker/dial"
	"cofre/broker/guess"
	"cofre/broker/wire"
	"cofre/mask/mark"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/secretservice"
)

// StatusOf returns the exit status that an error calls for, or otherwise.
func StatusOf(err error, otherwise wire.Status) wire.Status {
	if failure, ok := errors.AsType[*wire.StatusError](err); ok {
		return failure.Status
	}
	_, noEntry := errors.AsType[*vault.LookupError](err)
	_, badLine := errors.AsType[*sshexec.LineError](err)
	switch {
	case errors.Is(err, vault.ErrLocked):
		return wire.StatusLocked
	case errors.Is(err, vault.ErrUnanswered):
		return wire.StatusWaiting
	case errors.Is(err, vault.ErrRefused):
		return wire.StatusRefused
	case noEntry:
		return wire.StatusNoEntry
	case badLine, errors.Is(err, wire.ErrProtocol):
		return wire.StatusUsage
	}
	return otherwise
}

// refusal is the result of a request for which nothing ran.
func refusal(err error) wire.Result {
	return wire.Result{
		Status: StatusOf(err, wire.StatusConnection), Ran: wire.RanNo,
		Message: withUnlockAdvice(err).Error(), WrongSecret: guess.IsWrong(err),
	}
}

func withUnlockAdvice(err error) error {
	if secretservice.Unavailable(err) || !errors.Is(err, vault.ErrLocked) {
		return err
	}
	return wire.Advise(err, "the owner must run `cofre unlock` in another terminal")
}

// notStarted is the failure of a command that never reached its server.
func notStarted(entry *vault.Entry, err error) error {
	return fmt.Errorf("%s: the command did not run: %w", entry.Name, dial.Advised(entry, err))
}

// cutOff is the result of a command that was sent and did not finish in sight.
func cutOff(cut *sshexec.CutError, ended bool) wire.Result {
	fate := "and has ended on the server"
	if !ended {
		fate = "and its end is not confirmed; it may have run, and may still be running, so check before running it again"
	}
	cause, advice := wire.SplitAdvice(withUnlockAdvice(cut).Error())
	if errors.Is(cut, mark.ErrFound) {
		cause = "the input, of which the start was sent, " + cause
	}
	message := wire.Advise(fmt.Errorf("%s: the command was cut off, %s", cause, fate), advice).Error()
	return wire.Result{Status: statusOfCut(cut), Ran: wire.RanPartly, Message: message}
}

// statusOfCut keeps StatusLocked for when nothing ran.
func statusOfCut(err error) wire.Status {
	if errors.Is(err, vault.ErrLocked) {
		return wire.StatusConnection
	}
	return StatusOf(err, wire.StatusConnection)
}

// stoppedShort is the result of a task that was done in part, and left nothing running.
func stoppedShort(err error) wire.Result {
	result := wire.Result{Status: statusOfCut(err), Ran: wire.RanPartly, Message: withUnlockAdvice(err).Error()}
	if result.Status == wire.StatusConnection || result.Status == wire.StatusTimeout || result.Status == wire.StatusInterrupted {
		result.Message = "cut off before the end: " + result.Message
	}
	return result
}
