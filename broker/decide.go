package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"cofre/broker/approval"
	"cofre/broker/wire"
	"cofre/policy"
	"cofre/vault"
)

// Rules returns an entry's policy. The error makes the entry unusable.
func Rules(settings vault.Settings) (policy.Rules, error) {
	return policy.NewRules(settings.Policy, settings.Allow, settings.Ask, settings.Deny)
}

func judge(entry *vault.Entry, t task) (policy.Decision, error) {
	return judgeBy(entry, t, func(rules policy.Rules, line string) policy.Decision {
		if t.forms == nil {
			return rules.DecideScript(line)
		}
		return rules.Decide(line, t.forms...)
	})
}

func judgeBy(entry *vault.Entry, t task, decide func(policy.Rules, string) policy.Decision) (policy.Decision, error) {
	rules, err := Rules(entry.Settings)
	if err != nil {
		return policy.Decision{}, vault.Unusable(entry, err)
	}
	decision := decide(rules, t.judged)
	// Even a line that the policy cannot parse gets the password only by the rule for sudo.
	decision.Elevates = decision.Elevates || t.needsSudo
	return decision.WithSudo(policy.SudoMode(entry.Settings.Sudo)), nil
}

// decide returns nil if the task may be done.
func (w *work) decide(ctx context.Context) error {
	decision, err := judge(w.entry, w.task)
	w.elevates, w.destructive, w.reads = decision.Elevates, decision.Destructive, decision.Reads
	switch {
	case err != nil, decision.Verdict == policy.Allow:
		return err
	case decision.Verdict != policy.Ask:
		return wire.Failf(wire.StatusRefused, "refused, and nothing ran: %s; only the owner can change the policy", decision.Reason)
	}

	if w.elevates && !w.task.needsSudo && w.entry.Address.User != "root" { // before an approval is spent on it
		w.x.notify(w.sudoAdvice())
	}
	waiting, cancel := w.withTimeout(ctx)
	defer cancel()
	if w.record.Request, w.record.By, err = w.await(waiting, w.broker.approvals.Await, w.target(decision)); err != nil {
		return fmt.Errorf("nothing ran: %w", err)
	}
	w.approved = true
	// The wait may have been long, and the verdict was on the entry as it stood before.
	if now, err := w.broker.find(ctx, w.request.Name); err != nil || keyOf(now) != keyOf(w.entry) {
		return cmp.Or(err, wire.Failf(wire.StatusWaiting, "nothing ran: the entry changed while the command waited; run it again"))
	}
	return nil
}

// decideNonUnix judges the task again, for a server that turns out not to be known as Unix.
func (w *work) decideNonUnix(ctx context.Context) error {
	decision, err := judgeBy(w.entry, w.task, policy.Rules.DecideNonUnix)
	w.reads = false
	switch {
	case err != nil, decision.Verdict == policy.Allow, decision.Verdict == policy.Ask && w.approved:
		return err
	case decision.Verdict != policy.Ask:
		return wire.Failf(wire.StatusRefused, "%s; only the owner can change the policy", decision.Reason)
	}
	if w.record.Request, w.record.By, err = w.await(ctx, w.broker.approvals.Await, w.target(decision)); err != nil {
		return err
	}
	w.approved = true
	return w.broker.audit.Write(w.record) // again, now with the approval
}

// target is the task's entry as the owner is asked about it.
func (w *work) target(decision policy.Decision) approval.Target {
	return approval.Target{
		Scope: approval.Scope{Access: w.entry.Access, EntryID: w.entry.ID, Address: w.entry.Address.String()},
		Entry: w.entry.Name, Reason: decision.Reason, Intent: w.task.judged,
		Sudo: decision.Elevates, Destructive: decision.Destructive, Exact: w.task.exact,
	}
}

// await puts the task to the owner, and returns the request's ID and where they answered.
func (w *work) await(
	ctx context.Context, wait func(context.Context, approval.Request, func(string)) (approval.Answer, error), targets ...approval.Target,
) (id, by string, err error) {
	answer, err := wait(ctx, approval.Request{Command: w.task.shown, Stdin: w.request.Stdin, Targets: targets}, func(told string) {
		id = told
		w.x.notify(fmt.Sprintf("this needs the owner's approval, since %s: request %s", w.masker.String(targets[0].Reason), id))
	})
	switch {
	case errors.Is(err, approval.ErrPending):
		err = wire.Failf(wire.StatusWaiting, "%w; they can answer with `cofre approve %s` in another terminal; then run the same command again", err, id)
	case errors.Is(err, approval.ErrFull):
		err = wire.Failf(wire.StatusWaiting, "it needs approval, and %w", err)
	case errors.Is(err, approval.ErrRefused):
		err = wire.Failf(wire.StatusRefused, "%w; do not try it another way", err)
	}
	return cmp.Or(answer.Request, id), answer.By, err
}

// prepare judges a command for several entries, and asks the owner once for all
// that need approval. It runs nothing: each run then finds its approval waiting.
func (b *Broker) prepare(ctx context.Context, x *exchange, request wire.Request) wire.Result {
	var asking []*work
	var targets []approval.Target
	for _, name := range request.Names {
		w := &work{broker: b, x: x, request: request}
		w.request.Op, w.request.Name = wire.OpRun, name
		if err := w.resolve(ctx); err != nil {
			return w.refuse(err)
		}
		switch decision, err := judge(w.entry, w.task); {
		case err != nil:
			return w.refuse(err)
		case decision.Verdict == policy.Ask:
			asking, targets = append(asking, w), append(targets, w.target(decision))
		case decision.Verdict != policy.Allow:
			return w.refuse(wire.Failf(wire.StatusRefused, "%s: refused, and nothing ran on any server: %s; only the owner can change the policy", name, decision.Reason))
		}
	}
	if len(asking) == 0 {
		return wire.Result{}
	}
	waiting, cancel := asking[0].withTimeout(ctx)
	defer cancel()
	var result wire.Result
	if id, _, err := asking[0].await(waiting, b.approvals.Reserve, targets...); err != nil {
		for _, w := range asking {
			w.record.Request = id
			result = w.refuse(fmt.Errorf("nothing ran on any server: %w", err))
		}
	}
	return result
}

func (b *Broker) check(ctx context.Context, request wire.Request) wire.Result {
	entry, err := b.find(ctx, request.Name)
	if err != nil {
		return refusal(err)
	}
	t, refused := plan(request)
	decision, err := judge(entry, t)
	if err != nil {
		return refusal(err)
	}
	if refused != nil {
		decision = policy.Decision{Verdict: policy.Deny, Reason: refused.Error()}
	}
	return wire.Result{Check: &wire.Check{Verdict: decision.Verdict.String(), Reason: decision.Reason}}
}

// withTimeout applies the request's timeout, if it has one.
func (w *work) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := w.request.Timeout
	if timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, w.x.started.Add(timeout), wire.Failf(wire.StatusTimeout, "the timeout of %v passed", timeout))
}
