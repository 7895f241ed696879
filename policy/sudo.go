package policy

// A SudoMode is an entry's cofre.sudo.
type SudoMode string

// The modes. The zero value is SudoAsk.
const (
	SudoAsk      SudoMode = "ask"
	SudoYes      SudoMode = "yes"
	SudoNo       SudoMode = "no"
	SudoReadOnly SudoMode = "read-only"
)

// withSudo tightens a decision by the mode.
func (d Decision) withSudo(mode SudoMode) Decision {
	verdict, reason := Ask, "it uses sudo, and cofre.sudo is ask"
	switch {
	case !d.Elevates, mode == SudoYes, mode == SudoReadOnly && d.Reads:
		return d
	case mode == SudoNo:
		verdict, reason = Deny, "it uses sudo, and cofre.sudo is no"
	case mode == SudoReadOnly:
		reason = "it uses sudo for more than reading, and cofre.sudo is read-only"
	}
	if verdict > d.Verdict {
		d.Verdict, d.Reason = verdict, reason
	}
	return d
}
