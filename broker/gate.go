package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"cofre/broker/audit"
	"cofre/broker/wire"
	"cofre/mask"
	"cofre/sshexec"
	"cofre/vault"
)

// maxCommands bounds the commands that run or wait at once. Other requests
// are not counted, so a flood of commands cannot keep a lock out.
const maxCommands = 512

// A work is one request on its way through the gate.
type work struct {
	broker  *Broker
	task    task
	x       *exchange
	request wire.Request
	record  audit.Record

	entry  *vault.Entry
	masker mask.Masker
	// What the policy saw in the task, and whether the owner has allowed it.
	elevates, destructive, reads, approved bool
	sudo                                   *sshexec.Sudo // nil if the task needs none
	// mayReveal asks the owner, once, whether an exact copy may hold secrets.
	mayReveal func() error
	// revealBySetting records, once, that a setting lets a secret out.
	revealBySetting func() error
	hint            sudoHint
}

// pass is the gate: the whole path of all that reaches a server. The caller is
// identified already; what is left is to resolve, decide, record and act.
func (b *Broker) pass(ctx context.Context, x *exchange, request wire.Request) wire.Result {
	defer b.keeper.busy()()
	w := &work{broker: b, x: x, request: request}
	err := w.resolve(ctx)
	if err == nil {
		err = w.decide(ctx)
	}
	if err != nil {
		return w.refuse(err)
	}
	if err := b.audit.Write(w.record); err != nil {
		return refusal(fmt.Errorf("the command did not run, because it could not be recorded: %w; the owner must mend that", err))
	}
	return w.conclude(w.act(ctx))
}

// resolve finds out what is asked, and of which server. Even if it fails, there is a masker and a record.
func (w *work) resolve(ctx context.Context) error {
	var planErr, entryErr, maskErr, limitErr error
	w.task, planErr = plan(w.request)
	w.entry, entryErr = w.broker.find(ctx, w.request.Name)
	w.masker, maskErr = w.broker.maskerFor(ctx, w.entry)
	if w.broker.keeper.state().Running > maxCommands {
		limitErr = fmt.Errorf("the command did not run: %d others are under way, which is the limit", maxCommands)
	}

	w.record = audit.Record{Event: audit.Requested, ID: rand.Text()[:12], Caller: w.x.caller, Verdict: audit.Allow, Command: w.masker.String(w.task.shown)}
	if w.entry != nil {
		w.record.Entry, w.record.Address = w.entry.Name, w.entry.Address.String()
	} else {
		w.record.Entry = w.masker.String(w.request.Name)
	}
	return cmp.Or(planErr, limitErr, entryErr, maskErr)
}

func (b *Broker) find(ctx context.Context, name string) (*vault.Entry, error) {
	catalog, err := b.catalog(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.Find(name)
}

func (w *work) refuse(err error) wire.Result {
	w.broker.nudge(err)
	result := refusal(err)
	result.Message = w.masker.String(result.Message)
	w.record.Verdict = audit.Deny
	if result.Status == wire.StatusWaiting {
		w.record.Verdict = audit.Ask
	}
	w.record.Reason, w.record.Outcome = result.Message, &audit.Outcome{Status: int(result.Status)}
	w.broker.note(w.record)
	return result
}

func (w *work) conclude(result wire.Result) wire.Result {
	if result.Message != "" {
		result.Message = w.masker.String(result.Message)
	}
	w.broker.note(audit.Record{Event: audit.Ended, ID: w.record.ID, Entry: w.entry.Name, Reason: result.Message, Outcome: w.x.outcome(result)})
	return result
}
