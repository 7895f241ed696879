// Package policy decides whether a shell command may run, and says why. It does no I/O.
//
// Every program, substitution and redirection is judged, through wrappers such
// as sudo, xargs and sh -c, and the strictest verdict wins. The read-only and
// ask profiles are boundaries: what is not proved to only read does not pass
// them. The guarded profile, and deny and ask patterns, are guard rails: they
// catch what a command shows, not what a script or an encoding hides.
package policy

import (
	"cmp"
	"fmt"
	"slices"

	"cofre/policy/shell"
)

// Limits on a command. Past them it is denied in every profile.
const (
	MaxCommand = 128 << 10 // bytes
	MaxDepth   = 64        // levels of nesting and of wrappers

	// maxWork bounds the bytes judged in all, as each wrapper hands its words on.
	maxWork = 8 * MaxCommand
)

// Verdict is what may happen to a command. A greater one is stricter.
type Verdict int

// The verdicts. The zero value is none of them, and does not allow.
const (
	Allow Verdict = iota + 1
	Ask
	Deny
)

func (v Verdict) String() string {
	switch v {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "deny"
	}
}

// Decision is a verdict, its reason, and what was learnt on the way.
type Decision struct {
	Verdict     Verdict
	Reason      string // one line that names the part of the command and the rule
	Destructive bool   // some part is hard to undo, whatever the verdict
	Reads       bool   // every part provably only reads
	Elevates    bool   // some part runs through sudo or the like
}

// profile has the verdicts on what no pattern matches and does more than read.
type profile struct {
	name               string
	destructive, other Verdict
}

var profiles = []profile{
	{"read-only", Deny, Deny},
	{"ask", Ask, Ask},
	{"guarded", Ask, Allow},
	{"open", Allow, Allow},
}

// Rules are a profile and the owner's patterns. They are immutable, and the
// zero value denies everything.
type Rules struct {
	profile          profile
	allow, ask, deny []pattern
}

// NewRules checks the name of a profile, which is guarded if empty, and the
// owner's patterns. The error names what is wrong.
func NewRules(name string, allow, ask, deny []string) (Rules, error) {
	i := slices.IndexFunc(profiles, func(p profile) bool { return p.name == cmp.Or(name, "guarded") })
	if i < 0 {
		return Rules{}, fmt.Errorf("%q is not a policy: use read-only, ask, guarded or open", name)
	}
	r := Rules{profile: profiles[i]}
	var err error
	if r.allow, err = parsePatterns(Allow, allow); err != nil {
		return Rules{}, err
	}
	if r.ask, err = parsePatterns(Ask, ask); err != nil {
		return Rules{}, err
	}
	if r.deny, err = parsePatterns(Deny, deny); err != nil {
		return Rules{}, err
	}
	return r, nil
}

// Profile is the name of the profile.
func (r Rules) Profile() string { return r.profile.name }

// Decide judges a command line for a Unix server, whatever its login shell is.
// If that shell may get the line in other forms too, such as inside quotes,
// each of those forms must also mean the same to every shell.
func (r Rules) Decide(command string, forms ...string) Decision {
	return r.decide(command, append([]string{command}, forms...))
}

// DecideScript judges a line that no login shell gets, such as the `cat PATH`
// that stands for a download.
func (r Rules) DecideScript(command string) Decision { return r.decide(command, nil) }

func (r Rules) decide(command string, sent []string) Decision {
	if r.profile.name == "" {
		return Decision{Verdict: Deny, Reason: "no policy is set"}
	}
	if len(command) > MaxCommand {
		return Decision{Verdict: Deny, Reason: fmt.Sprintf("the command is longer than the limit of %d bytes", MaxCommand)}
	}
	j := judge{Rules: r, Decision: Decision{Verdict: Allow, Reason: "the command only reads", Reads: true}}
	top := scope{place: shell.Start()}
	err := j.script(command, top)
	for _, line := range sent {
		if err == nil {
			err = j.login(line, top)
		}
	}
	if err != nil {
		return Decision{Verdict: Deny, Reason: err.Error(), Destructive: j.Destructive, Elevates: j.Elevates}
	}
	return j.Decision
}
