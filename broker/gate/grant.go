package gate

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"cofre/broker/approval"
	"cofre/broker/audit"
	"cofre/internal/fault"
	"cofre/mask"
	"cofre/policy"
	"cofre/vault"
)

// A Grant is an allowed request. It is an action's only way to an entry and its
// secrets, and to permission for what turns up while the action runs. It is safe for concurrent use.
type Grant struct {
	gate    *Gate
	request request
	// verdicts and answer are what was decided before the action started.
	verdicts []verdict
	answer   approval.Answer
	writes   atomic.Bool // some need, early or late, is not proved to only read

	asking   sync.Mutex // held while later needs are decided
	approved map[need]bool

	// revealOwn and revealVault decide, once each, whether the server's own secrets
	// and the vault's values may leave in an exact copy.
	revealOwn, revealVault func() error
	// recordUnmasked records, once, that cofre.mask lets a secret out.
	recordUnmasked func() error
	masks          atomic.Int64 // made by Mask
}

func newGrant(ctx context.Context, g *Gate, r request, verdicts []verdict, answer approval.Answer) *Grant {
	grant := &Grant{gate: g, request: r, verdicts: verdicts, answer: answer, approved: make(map[need]bool)}
	grant.writes.Store(slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.Reads }))
	grant.revealVault = sync.OnceValue(func() error { return grant.askToReveal(ctx) })
	grant.recordUnmasked = sync.OnceValue(func() error { return grant.record(audit.Revealed, approval.Answer{By: "cofre.mask"}) })
	switch settings := r.firstEntry().Settings; {
	case settings.MaskVaultOnly:
		grant.revealOwn = grant.recordUnmasked
	case settings.FreeDownloads:
		grant.revealOwn = sync.OnceValue(func() error { return grant.record(audit.Revealed, approval.Answer{By: "cofre.download"}) })
	default:
		grant.revealOwn = grant.revealVault
	}
	return grant
}

// Entry returns the entry that one of the plan's Needs names. Any other name is a bug.
func (g *Grant) Entry(name string) *vault.Entry {
	return g.request.needs[slices.IndexFunc(g.request.needs, func(n need) bool { return n.Entry == name })].entry
}

// Decision returns what the policy made of one of the plan's Needs.
func (g *Grant) Decision(n Need) policy.Decision {
	return g.verdicts[slices.IndexFunc(g.verdicts, func(v verdict) bool { return v.Need == n })].Decision
}

// Notify sends the caller a line of cofre's own.
func (g *Grant) Notify(line string) { g.request.caller.Notify(g.request.masker.String(line)) }

// Require decides on needs that the plan could not list, such as each file of
// a tree. They name entries of the plan. The owner is asked once for all of them.
func (g *Grant) Require(ctx context.Context, wanted ...Need) error {
	needs := make([]need, len(wanted))
	for i, n := range wanted {
		needs[i] = need{n, g.Entry(n.Entry)}
	}
	if len(needs) == 0 {
		return nil
	}
	answer, err := g.require(ctx, needs)
	if err != nil || answer == (approval.Answer{}) {
		return err
	}
	return g.record(audit.Approved, answer)
}

// require returns the owner's answer, or a zero Answer if they did not have to be asked.
func (g *Grant) require(ctx context.Context, needs []need) (approval.Answer, error) {
	verdicts := judge(needs)
	if strictest(verdicts).Verdict == policy.Ask {
		g.asking.Lock()
		defer g.asking.Unlock()
		if verdicts = slices.DeleteFunc(verdicts, g.isApproved); len(verdicts) == 0 {
			return approval.Answer{}, nil
		}
	}
	answer, err := g.gate.decide(ctx, g.request, verdicts, g.gate.approvals.Await)
	if err != nil {
		return answer, err
	}
	for _, v := range verdicts {
		if !v.Reads {
			g.writes.Store(true)
		}
		if v.Verdict == policy.Ask {
			g.approved[v.need] = true
		}
	}
	return answer, nil
}

// isApproved reports whether the owner has already answered a question: by itself,
// or by approving the whole request, if they were told as much about it.
func (g *Grant) isApproved(v verdict) bool {
	return v.Verdict == policy.Ask && (g.approved[v.need] || slices.ContainsFunc(g.verdicts, func(told verdict) bool {
		return told.Verdict == policy.Ask && told.entry == v.entry && (told.Destructive || !v.Destructive)
	}))
}

// Inspect returns a writer that passes an exact copy on to w. It fails before
// the first secret, unless that may leave. It must be closed at the end of a whole copy.
func (g *Grant) Inspect(w io.Writer) io.WriteCloser {
	m := g.request.masker
	m.VaultOnly = true
	m.Exact, m.OnUnmasked = func([]byte) error { return g.revealVault() }, g.revealOwn
	return m.NewWriter(w)
}

// Mask returns a whole file with masks in place of its secrets.
func (g *Grant) Mask(content []byte) ([]byte, error) {
	masked, count, err := g.outputMasker().Copy(content)
	g.masks.Add(int64(count))
	return masked, err
}

// Restore turns each mask in edited back into the secret that it stands for in current.
func (g *Grant) Restore(edited, current []byte) ([]byte, error) {
	return g.request.masker.Restore(edited, current)
}

func (g *Grant) outputMasker() mask.Masker {
	m := g.request.masker
	m.OnUnmasked = g.recordUnmasked
	return m
}

func (g *Grant) askToReveal(ctx context.Context) error {
	first := g.request.needs[0]
	first.Intent = policy.Reveal{}
	answer, err := g.require(ctx, []need{first})
	if err != nil {
		return fault.WithHint(err, "a copy with masks needs no approval (`cofre cp --masked`)")
	}
	return g.record(audit.Revealed, cmp.Or(answer, g.answer))
}

// record writes a decision that was made while the action ran. The action may not go on without it.
func (g *Grant) record(event audit.Event, answer approval.Answer) error {
	return g.gate.log.Write(audit.Record{
		Event: event, ID: g.request.id, Entry: g.request.firstEntry().Name, Verdict: audit.Allow, Request: answer.Request, By: answer.By,
	})
}
