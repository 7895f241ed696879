package gate

import (
	"cmp"
	"context"
	"sync"

	"cofre/broker/approval"
	"cofre/policy"
	"cofre/vault"
)

// A Surveyor is an Action whose need may turn out stricter once its server is reached.
type Surveyor interface {
	// Survey returns the need as Run would find it. It may log in, and runs nothing.
	Survey(ctx context.Context, need Need, entry *vault.Entry) Need
}

// Reserve decides on several actions with the same summary at once, and asks
// the owner once for all that need approval. It runs nothing. If the result has
// no error, Do finds each action's approval waiting.
func (g *Gate) Reserve(ctx context.Context, caller Caller, actions []Action) Result {
	ctx, leave, err := g.enter(ctx, caller)
	defer leave()
	var all Plan
	var owners []Action // of each need
	for _, action := range actions {
		plan, planErr := action.Plan()
		for range plan.Needs {
			owners = append(owners, action)
		}
		plan.Needs = append(all.Needs, plan.Needs...)
		all, err = plan, cmp.Or(err, planErr)
	}
	request, resolveErr := g.resolve(ctx, caller, all)
	if err = cmp.Or(err, resolveErr); err != nil {
		return g.refuse(request, approval.Answer{}, err)
	}
	if strictest(request.judge(request.needs)).Verdict != policy.Deny {
		request.survey(ctx, owners)
	}
	request, admitted, err := g.admit(ctx, request, g.approvals.Reserve)
	defer admitted.input.close()
	if err != nil {
		return g.refuse(request, admitted.answer, err)
	}
	return Result{}
}

// survey replaces each need by what its action learns of it, all at once.
func (r request) survey(ctx context.Context, owners []Action) {
	ctx, _, release := r.untilLock(ctx)
	defer release()
	var surveys sync.WaitGroup
	for i, n := range r.needs {
		if surveyor, ok := owners[i].(Surveyor); ok {
			surveys.Go(func() { r.needs[i].Need = surveyor.Survey(ctx, n.Need, n.entry) })
		}
	}
	surveys.Wait()
}
