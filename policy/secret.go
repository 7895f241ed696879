package policy

import "fmt"

// UseSecret gives a secret to a command on the server called Server.
type UseSecret struct {
	Server string
	// Listed is set by the vault, if the secret's cofre.servers names that server.
	Listed bool
}

func (UseSecret) operation() operation { return operation{} }

func (u UseSecret) judge(Rules) Decision {
	if !u.Listed {
		return Decision{Verdict: Deny, Reason: fmt.Sprintf("its cofre.servers does not name %q", u.Server)}
	}
	return Decision{Verdict: Allow, Reason: fmt.Sprintf("its cofre.servers names %q", u.Server), Reads: true}
}
