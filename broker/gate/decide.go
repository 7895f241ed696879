package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"cofre/broker/approval"
	"cofre/internal/fault"
	"cofre/policy"
	"cofre/vault"
)

// A verdict is the policy's decision on one need.
type verdict struct {
	need
	policy.Decision
}

func judge(needs []need) []verdict {
	verdicts := make([]verdict, len(needs))
	for i, n := range needs {
		verdicts[i] = verdict{n, n.entry.Settings.Rules.Judge(n.Intent)}
	}
	return verdicts
}

func strictest(verdicts []verdict) verdict {
	return slices.MaxFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.Verdict, b.Verdict) })
}

func elevates(verdicts []verdict) bool {
	return slices.ContainsFunc(verdicts, func(v verdict) bool { return v.Elevates })
}

// An awaitFunc is approval.Queue's Await or Reserve.
type awaitFunc func(context.Context, approval.Request, func(id string)) (approval.Answer, error)

// decide is the one place that allows anything. It returns no error if the
// policy allows every need, or the owner approves those that the policy asks about.
func (g *Gate) decide(ctx context.Context, r request, verdicts []verdict, await awaitFunc) (approval.Answer, error) {
	switch v := strictest(verdicts); v.Verdict {
	case policy.Allow:
		return approval.Answer{}, nil
	case policy.Ask:
	default:
		return approval.Answer{}, fault.WithHint(fault.Refused.Errorf("refused on %s: %s", v.entry.Name, v.Reason), "only the owner can change the policy")
	}

	asking := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.Verdict != policy.Ask })
	for _, v := range asking {
		if r.plan.Preflight == nil {
			break
		}
		if err := r.plan.Preflight(ctx, v.entry, v.Decision, r.caller.Notify); err != nil {
			return approval.Answer{}, err
		}
	}
	answer, err := r.askOwner(ctx, asking, await)
	if err != nil {
		return answer, err
	}
	return answer, g.checkUnchanged(ctx, r)
}

func (r request) askOwner(ctx context.Context, asking []verdict, await awaitFunc) (approval.Answer, error) {
	question := approval.Request{Command: r.plan.Summary, Stdin: r.caller.HasStdin}
	for _, entry := range r.entries() {
		if own := slices.DeleteFunc(slices.Clone(asking), func(v verdict) bool { return v.entry != entry }); len(own) > 0 {
			question.Targets = append(question.Targets, r.target(entry, own))
		}
	}
	var id string
	answer, err := await(ctx, question, func(waitingAs string) {
		id = waitingAs
		r.caller.Notify(fmt.Sprintf("this needs the owner's approval, since %s: request %s", r.masker.String(question.Targets[0].Reason), id))
	})
	answer.Request = cmp.Or(answer.Request, id)
	if errors.Is(err, approval.ErrPending) {
		err = fault.WithHint(err, fault.Hintf("they can answer with `cofre approve %s` in another terminal; then run the same command again", id))
	}
	return answer, err
}

// target joins the verdicts on one entry, so that the owner approves exactly those intents.
func (r request) target(entry *vault.Entry, verdicts []verdict) approval.Target {
	t := approval.Target{
		Scope: approval.Scope{Access: entry.Access, EntryID: entry.ID, Address: entry.Address.String()},
		Entry: entry.Name, Reason: verdicts[0].Reason, Exact: r.plan.Output.reveals(),
	}
	intents := sha256.New()
	for _, v := range verdicts {
		_, _ = fmt.Fprintf(intents, "%#v\n", v.Intent)
		if v.Destructive && !t.Destructive {
			t.Destructive, t.Reason = true, v.Reason
		}
		t.Sudo = t.Sudo || v.Elevates
	}
	if len(verdicts) > 1 {
		t.Reason += fmt.Sprintf(" (and %d more like it)", len(verdicts)-1)
	}
	t.Intent = string(intents.Sum(nil))
	return t
}

// checkUnchanged fails if an entry was edited while the owner was being asked about it.
func (g *Gate) checkUnchanged(ctx context.Context, r request) error {
	catalog, err := g.vault.Catalog(ctx)
	if err != nil {
		return err
	}
	current, err := find(catalog, r.plan.Needs)
	if err == nil && !slices.EqualFunc(current, r.needs, func(a, b need) bool { return a.entry.Version() == b.entry.Version() }) {
		return fault.Waiting.New("the entry changed while the request waited", "run it again")
	}
	return err
}

// Reserve decides on several actions with the same summary at once, and asks
// the owner once for all that need approval. It runs nothing. If the result has
// no error, Do finds each action's approval waiting.
func (g *Gate) Reserve(ctx context.Context, caller Caller, actions []Action) Result {
	ctx, leave, err := g.enter(ctx, caller)
	defer leave()
	var all Plan
	for _, action := range actions {
		plan, planErr := action.Plan()
		plan.Needs = append(all.Needs, plan.Needs...)
		all, err = plan, cmp.Or(err, planErr)
	}
	request, resolveErr := g.resolve(ctx, caller, all)
	var answer approval.Answer
	if err = cmp.Or(err, resolveErr); err == nil {
		answer, err = g.decide(ctx, request, judge(request.needs), g.approvals.Reserve)
	}
	if err != nil {
		return g.refuse(request, answer, err)
	}
	return Result{}
}
