package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const differs = "is read differently by different shells"

// lexical finds characters that the parser drops and a shell does not, and
// continued lines that could join two tokens into one or prolong a comment.
func (w *walker) lexical() {
	for line := range strings.Lines(w.line) {
		rest, continued := strings.CutSuffix(line, "\\\n")
		if strings.ContainsAny(line, "\x00\r") || continued && (!strings.HasSuffix(rest, " ") || strings.Contains(rest, "#")) {
			w.Hazards = append(w.Hazards, Hazard{Source: line, Why: differs})
			return
		}
	}
}

// portable reports whether all shells agree on where a node ends and on what it runs.
func (w *walker) portable(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Lit:
		// zsh has $~x, $=x, $^x and $+x, and csh has $< and $%x.
		rest := w.after(n)
		return n.Value != "$" || rest == "" || !strings.ContainsAny(rest[:1], "~=^+<%")
	case *syntax.SglQuoted:
		return !n.Dollar || !strings.Contains(n.Value, `\'`)
	case *syntax.CmdSubst:
		if n.Backquotes {
			return !strings.ContainsAny(w.slice(n.Left.Offset()+1, n.Right.Offset()), "`\\#\"")
		}
		return !n.TempFile && !n.ReplyVar
	case *syntax.Comment:
		before := w.slice(0, n.Hash.Offset())
		return w.substitutions == 0 && (before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n;"))
	case *syntax.TestClause:
		return plainTest(n.X) && !strings.Contains(w.source(n), "\n")
	case *syntax.ForClause:
		return !n.Select && !n.Braces
	case *syntax.ArithmExp:
		return !n.Bracket
	case *syntax.ExtGlob:
		return false
	}
	return true
}

// plainTest reports whether [[ x ]] evaluates no arithmetic, and is one
// harmless command to a shell that takes [[ for a program.
func plainTest(x syntax.TestExpr) bool {
	switch x := x.(type) {
	case *syntax.Word:
		return true
	case *syntax.UnaryTest:
		return x.Op != syntax.TsVarSet && x.Op != syntax.TsRefVar && x.Op != syntax.TsFdTerm && plainTest(x.X)
	case *syntax.BinaryTest:
		return (x.Op == syntax.TsMatch || x.Op == syntax.TsMatchShort || x.Op == syntax.TsNoMatch) && plainTest(x.X) && plainTest(x.Y)
	}
	return false
}
