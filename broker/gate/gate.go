// Package gate is the one path from a request to a server. It resolves the
// entries that an action names, decides whether the action may run, records
// that, and runs the action until it ends or the vault locks.
//
// The gate knows no kind of request, transport or vault. It masks all that it
// returns.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"cofre/broker/approval"
	"cofre/broker/audit"
	"cofre/internal/fault"
	"cofre/vault"
)

const (
	// MaxRequests bounds the requests that run or wait at once. A lock does not
	// pass the gate, so a flood of requests cannot keep it out.
	MaxRequests = 512
	// lockAnswerTimeout is how long, after a lock, the answer waits for the action to stop.
	lockAnswerTimeout = 100 * time.Millisecond
	// Credentials that take longer than slowCredentials are waiting on a dialog.
	slowCredentials = time.Second
)

// Vault is the part of a vault.Vault that the gate reads.
type Vault interface {
	Catalog(context.Context) (*vault.Catalog, error)
	Secrets(context.Context) (*vault.Secrets, error)
}

// A Gate is safe for concurrent use.
type Gate struct {
	vault     Vault
	approvals *approval.Queue
	log       *audit.Log
	masks     *maskCache

	requests atomic.Int64
	actions  sync.WaitGroup
}

// New returns a gate to the entries of a vault.
func New(v Vault, approvals *approval.Queue, log *audit.Log) *Gate {
	return &Gate{vault: v, approvals: approvals, log: log, masks: newMaskCache()}
}

// Running counts the requests that run or wait.
func (g *Gate) Running() int { return int(g.requests.Load()) }

// Wait returns once every action has stopped, also one whose caller already has its answer.
func (g *Gate) Wait() { g.actions.Wait() }

// Do takes one action through the gate: resolve, decide, record, run.
func (g *Gate) Do(ctx context.Context, caller Caller, action Action) Result {
	ctx, leave, limitErr := g.enter(ctx, caller)
	defer leave()

	plan, planErr := action.Plan()
	request, resolveErr := g.resolve(ctx, caller, plan)
	if err := cmp.Or(planErr, limitErr, resolveErr); err != nil {
		return g.refuse(request, approval.Answer{}, err)
	}

	verdicts := judge(request.needs)
	answer, err := g.decide(ctx, request, verdicts, g.approvals.Await)
	if err != nil {
		return g.refuse(request, answer, err)
	}

	var result Result
	var afterEnd func()
	err = g.log.Pair(request.record(answer), func() (outcome audit.Outcome, err error) {
		result, outcome, afterEnd = g.execute(ctx, request, verdicts, answer, action)
		return outcome, result.Err
	})
	if err != nil {
		return Result{Err: request.failure(fault.RanNo.Wrap(err))}
	}
	if afterEnd != nil {
		g.actions.Go(afterEnd)
	}
	return result
}

// enter counts a request, and starts the caller's timeout.
func (g *Gate) enter(ctx context.Context, caller Caller) (_ context.Context, leave func(), err error) {
	if g.requests.Add(1) > MaxRequests {
		err = fmt.Errorf("%d other requests are under way, which is the limit", MaxRequests)
	}
	cancel := func() {}
	if caller.Timeout > 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, caller.Timeout, fault.Timeout.Errorf("the timeout of %v passed", caller.Timeout))
	}
	return ctx, func() {
		cancel()
		g.requests.Add(-1)
	}, err
}

// resolve finds the entries that a plan names. Even with an error, the request can be recorded.
func (g *Gate) resolve(ctx context.Context, caller Caller, plan Plan) (request, error) {
	r := request{id: audit.NewID(), caller: caller, plan: plan}
	catalog, err := g.vault.Catalog(ctx)
	if err == nil {
		r.needs, err = find(catalog, plan.Needs)
	}
	var maskErr error
	r.masker, maskErr = g.Masker(ctx, r.firstEntry())
	return r, cmp.Or(err, maskErr)
}

// refuse records a request for which nothing ran, and returns its result.
func (g *Gate) refuse(r request, answer approval.Answer, cause error) Result {
	err := r.failure(fault.RanNo.Wrap(fmt.Errorf("nothing ran: %w", cause)))
	record := r.record(answer)
	record.Verdict = audit.Deny
	if fault.KindOf(err) == fault.Waiting {
		record.Verdict = audit.Ask
	}
	record.Reason, record.Outcome = err.Error(), &audit.Outcome{Status: fault.Status(err)}
	g.log.Note(record)
	return Result{Err: err}
}

// execute runs an action until it ends, the caller goes, the time is up or the
// vault locks. After a lock it does not wait for a slow server. afterEnd, if
// set, then waits for the action and records that it stopped.
func (g *Gate) execute(
	ctx context.Context, r request, verdicts []verdict, answer approval.Answer, action Action,
) (_ Result, _ audit.Outcome, afterEnd func()) {
	access, releaseAccess := r.access()
	defer releaseAccess()
	running, stop := context.WithCancelCause(access)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(context.Cause(ctx)) })()

	r, err := g.fetchCredentials(running, r, elevates(verdicts))
	if err = cmp.Or(err, context.Cause(ctx), context.Cause(access)); err != nil {
		return Result{Err: r.failure(fault.RanNo.Wrap(fmt.Errorf("nothing ran: %w", err)))}, audit.Outcome{}, nil
	}

	grant := newGrant(running, g, r, verdicts, answer)
	streams := attach(running, grant)
	done := make(chan Result, 1)
	g.actions.Go(func() {
		exit, err := action.Run(running, grant, streams.Streams)
		if err == nil {
			err = streams.closeExact()
		}
		done <- Result{Exit: exit, Err: err}
	})

	result, stopped := awaitAction(access, done)
	if !stopped {
		afterEnd = func() {
			if late := <-done; !late.unconfirmed() {
				g.log.Note(audit.Record{Event: audit.Stopped, ID: r.id, Entry: r.firstEntry().Name})
			}
		}
	}
	result = streams.finish(access, result)
	result.Err = r.failure(markPartial(result.Err, grant.writes.Load()))
	return result, streams.outcome(result), afterEnd
}

// awaitAction returns the action's result, or gives up on it lockAnswerTimeout after a lock.
func awaitAction(access context.Context, done <-chan Result) (_ Result, stopped bool) {
	select {
	case result := <-done:
		return result, true
	case <-access.Done():
	}
	select {
	case result := <-done:
		return result, true
	case <-time.After(lockAnswerTimeout):
		return Result{Err: CutOff(context.Cause(access), false)}, false
	}
}

// fetchCredentials has the vault fetch the passwords that a request will use,
// for which the vault may ask the owner. The request that it returns masks them too.
func (g *Gate) fetchCredentials(ctx context.Context, r request, sudo bool) (request, error) {
	slow := time.AfterFunc(slowCredentials, func() {
		r.caller.Notify("waiting for the owner to allow access, in the password manager's dialog")
	})
	defer slow.Stop()
	for _, entry := range r.entries() {
		for _, used := range entry.Uses(sudo) {
			if _, err := used.Credential(ctx); err != nil {
				return r, err
			}
		}
	}
	masker, err := g.Masker(ctx, r.firstEntry())
	if err == nil {
		r.masker = masker
	}
	return r, err
}
