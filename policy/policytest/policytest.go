// Package policytest makes the commands that cost the policy most, for tests
// to check their verdicts and for benchmarks to time them.
package policytest

import (
	"cmp"
	"strings"

	"cofre/internal/linelimit"
	"cofre/policy"
)

// OverLimit returns commands that are too long, too deep or too costly to judge.
func OverLimit() []string {
	nest := func(opening, closing string) string {
		return "echo " + strings.Repeat(opening, policy.MaxDepth+1) + "x" + strings.Repeat(closing, policy.MaxDepth+1)
	}
	return []string{
		fill("", "x", "") + "x", nest("$(", ")"), nest("${a:-", "}"), nest(`"$(echo `, `)"`),
		fill("", "( ", ""), fill("", "$(", ""), fill("", "{ ", ""), fill("", "if ", ""), fill("echo $((", "(", ""), fill("[[ ", "! ", ""),
		fill("", "sudo ", "ls"), fill("", "eval ", "ls"), fill("", "xargs ", "ls"), fill("", "find -exec ", "ls"),
		fill("find "+strings.Repeat(`-exec mysql \; `, 4000)+"<<E\n", "a\n", "E"),
	}
}

// Longest returns harmless commands that are about as long as the limits allow.
func Longest() []string {
	return []string{
		fill("cat > f <<'EOF'\n", "a line of $(text\n", "EOF"), fill("cat <<EOF\n", "$a\n", "EOF"), fill("", "cat <<E\nE\n", ""),
		strings.Repeat("ls && echo a | ", 2000) + "ls", fill("", "ls;", ""), fill("", "cd a;", ""), fill("ls ", "$a", ""), fill("ls", " >&2", ""),
		fill("rm -r", " tmp", ""), fill("sort -", "r", ""), fill("gzip -", "d", " -c"), fill("", "git ", ")"),
		fill("sed '", "s/[a]/b/;", "'"), fill("awk '", "(a)/", "1'"), fill("mysql -e 'select ", "1,", "1'"), fill("xargs", " -Ia", " ls"),
		fill("", "for a in 1 2 3; do ls; done;", ""), fill("a=x;", "b=$a$a;", ""), fill("find .", " -exec ls {} +", ""), fill("if a; then b;", " elif a; then b;", " fi"),
	}
}

// fill repeats unit up to the limit on size.
func fill(start, unit, end string) string {
	return start + strings.Repeat(unit, (linelimit.MaxBytes-len(start)-len(end))/len(unit)) + end
}

// Rules judge shell lines with no rule for sudo.
type Rules struct{ policy.Rules }

// NewRules parses the owner's patterns.
func NewRules(profile string, allow, ask, deny []string) (Rules, error) {
	allowed, allowErr := policy.ParsePatterns(policy.Allow, allow)
	asked, askErr := policy.ParsePatterns(policy.Ask, ask)
	denied, denyErr := policy.ParsePatterns(policy.Deny, deny)
	rules := policy.Rules{Profile: policy.Profile(profile), Allow: allowed, Ask: asked, Deny: denied, Sudo: policy.SudoYes}
	return Rules{rules}, cmp.Or(allowErr, askErr, denyErr)
}

// Decide judges a line as a command.
func (r Rules) Decide(line string) policy.Decision { return r.Judge(policy.RunShell{Line: line}) }
