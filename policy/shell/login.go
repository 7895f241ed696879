package shell

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"cofre/internal/cmdline"
	"cofre/internal/lazyregexp"
)

// Login is what a line may do besides its [Script] if the login shell is fish or csh.
type Login struct {
	Hazards []Hazard
	// CshHazards count only if the login shell is csh.
	CshHazards []Hazard
}

// CheckLogin finds the parts of a line that fish or csh would run in another
// way than bash does. A part that only makes them fail is no hazard. Call
// [Parse] first, which limits the nesting and reports a line that does not parse.
//
// fish runs nothing of a line with a syntax error. csh drops only the row with
// the error, and goes on with the next row.
func CheckLogin(line string) Login {
	if cmdline.IsPlain(line) {
		return Login{}
	}
	file, err := parse(line)
	if err != nil {
		return Login{}
	}
	c := &loginCheck{walker: walker{line: line}, file: file, arguments: map[syntax.WordPart]bool{}}
	syntax.Walk(file, c.node)
	for row := range strings.Lines(line) {
		if strings.HasSuffix(row, "\\\n") && (strings.Contains(row, "$(") || strings.Contains(row, "${")) {
			c.cshHazards = append(c.cshHazards, Hazard{Source: row, Why: "is continued after an expansion that csh cannot read (write it on one line)"})
			break
		}
	}
	return Login{c.Hazards, c.cshHazards}
}

type loginCheck struct {
	walker
	file       *syntax.File
	arguments  map[syntax.WordPart]bool // unquoted parts of a call's arguments
	heredocs   int
	cshHazards []Hazard
}

func (c *loginCheck) cshHazard(n syntax.Node, why string) {
	c.cshHazards = append(c.cshHazards, Hazard{Source: c.source(n), Why: why})
}

func (c *loginCheck) node(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Stmt:
		c.statement(n)
	case *syntax.Redirect:
		if n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc {
			c.heredoc(n)
			return false
		}
	case *syntax.CallExpr:
		c.call(n)
	case *syntax.Word:
		c.word(n)
	case *syntax.SglQuoted:
		c.singleQuoted(n)
	case *syntax.DblQuoted:
		c.doubleQuoted(n)
	case *syntax.CmdSubst:
		c.substitution(n)
	case *syntax.ParamExp:
		if cshModifier().MatchString(c.after(n)) {
			c.cshHazard(n, "is followed by what csh takes for a modifier (quote the colon apart from it)")
		}
		return false // Parse allows nothing but plain text inside
	case *syntax.ProcSubst:
		if n.Op != syntax.CmdIn || !c.arguments[n] {
			c.hazard(n, "is a redirection to fish"+useSh)
		}
	case *syntax.Block:
		if strings.Contains(c.source(n), ",") {
			c.hazard(n, "is a list of words to fish"+useSh)
		}
	case *syntax.IfClause:
		c.condition(n.Cond)
	case *syntax.WhileClause:
		c.condition(n.Cond)
	case *syntax.CaseItem:
		if before := c.slice(0, n.Pos().Offset()); strings.HasSuffix(strings.TrimRight(before, " \t\\\n"), "(") {
			c.cshHazard(n.Patterns[0], "is a command to csh (leave out the parenthesis before it)")
		}
	}
	return true
}

// useSh is the way round most differences: the login shell only passes the quoted script on.
const useSh = " (run the line with sh -c '…')"

func (c *loginCheck) statement(s *syntax.Stmt) {
	if next := c.slice(s.Semicolon.Offset()+1, s.Semicolon.Offset()+2); s.Background && strings.TrimSpace(next) != "" {
		c.hazard(s, "does not end at the & in fish (put a space after it)")
	}
	for _, r := range s.Redirs {
		if r.Op == syntax.DplOut {
			c.cshHazard(r, "writes a file if the login shell is csh (leave it out: stderr is shown anyway)")
		} else if r.N != nil {
			c.cshHazard(r, "puts its number among the arguments if the login shell is csh (leave it out)")
		}
	}
}

var heredocStart = lazyregexp.New(`^[\w ./:=,@+-]+<< ?(\w+|'\w+'|"\w+") *(\|[\w ./:=,@+-]+)*\n`)

// heredoc accepts only a document that csh is sure to read as one. If the row
// before it fails or is skipped, csh runs the document as commands.
func (c *loginCheck) heredoc(r *syntax.Redirect) {
	if c.heredocs++; c.heredocs > 1 {
		c.cshHazard(r.Word, "starts a second here-document, which csh may run as commands")
		return
	}
	start, delimiter := heredocStart().FindString(c.line), c.source(r.Word)
	body := c.line[len(start):]
	// To csh, the quotes are a part of the delimiter.
	differs := strings.Contains(body, delimiter)
	if r.Word.Lit() != "" {
		differs = strings.ContainsAny(body, "$`\\")
	}
	if start == "" || len(c.file.Stmts) > 1 || differs {
		c.cshHazard(r.Word, "starts a here-document that csh may run as commands (send the text on stdin)")
	}
}

func (c *loginCheck) call(call *syntax.CallExpr) {
	if len(call.Args) < 2 {
		return
	}
	// fish takes <(…) for a redirection, so a word after it would change places.
	last := true
	for _, arg := range slices.Backward(call.Args[1:]) {
		_, isProcess := arg.Parts[0].(*syntax.ProcSubst)
		last = last && isProcess && len(arg.Parts) == 1
		for _, part := range arg.Parts {
			_, isProcess := part.(*syntax.ProcSubst)
			c.arguments[part] = last || !isProcess
		}
	}
}

func (c *loginCheck) substitution(s *syntax.CmdSubst) {
	inner := c.slice(s.Left.Offset()+1, s.Right.Offset())
	switch {
	case !s.Backquotes:
		if caseWord().MatchString(inner) {
			c.hazard(s, "may end at another parenthesis in fish"+useSh)
		}
	case !c.arguments[s] || !cmdline.IsPlain(strings.ReplaceAll(inner, "%", "")):
		c.hazard(s, "is not a command substitution in fish (write $(…))")
	}
}

// condition finds one that csh could evaluate as an expression, such as
// `if true == true touch x`. Any other is a syntax error to csh.
func (c *loginCheck) condition(list []*syntax.Stmt) {
	if len(list) == 0 {
		return
	}
	first := list[0]
	for {
		switch cmd := first.Cmd.(type) {
		case *syntax.BinaryCmd:
			first = cmd.X
			continue
		case *syntax.TestClause:
			return
		case *syntax.CallExpr:
			if len(cmd.Args) < 2 || !cshComparison().MatchString(c.expand(cmd.Args[1]).Text) {
				return
			}
		}
		c.cshHazard(first, "may be an expression to csh"+useSh)
		return
	}
}

var (
	caseWord      = lazyregexp.New(`\bcase\s.*\besac\b`)
	cshComparison = lazyregexp.New(`^[=!][=~]$`)
	cshModifier   = lazyregexp.New(`^:[A-Za-z&]`)
	// csh puts in an earlier command, or a part of this one, even inside single quotes.
	cshHistory = lazyregexp.New(`![^ \t=(~'");|&]`)
	escape     = lazyregexp.New(`\\[^\w]`)
)

const inHistory = "has a ! that csh replaces from its history (put a space after it, or write \\! outside the quotes)"

func (c *loginCheck) singleQuoted(q *syntax.SglQuoted) {
	switch {
	case strings.Contains(q.Value, `\\`), strings.HasSuffix(q.Value, `\`), strings.Contains(q.Value, `\!`):
		c.hazard(q, `has a backslash that is an escape to fish or csh (write it as \\ outside the quotes)`)
	case cshHistory().MatchString(q.Value):
		c.cshHazard(q, inHistory)
	}
}

var doubleQuotedEscape = lazyregexp.New("\\\\[\"$`\\\\!]")

func (c *loginCheck) doubleQuoted(q *syntax.DblQuoted) {
	for _, part := range q.Parts {
		if lit, ok := part.(*syntax.Lit); !ok {
			continue
		} else if doubleQuotedEscape().MatchString(lit.Value) {
			c.cshHazard(q, "has a backslash that csh reads in another way (use single quotes)")
			if strings.Contains(lit.Value, "\\`") {
				c.hazard(q, "has a backslash that fish reads in another way (use single quotes)")
			}
		} else if cshHistory().MatchString(c.slice(lit.Pos().Offset(), lit.End().Offset()+1)) {
			c.cshHazard(q, inHistory)
		}
	}
}

// word checks what is outside the quotes.
func (c *loginCheck) word(word *syntax.Word) {
	source := c.source(word)
	if strings.Contains(strings.TrimSuffix(source, "\\\n"), "\n") {
		c.hazard(word, "has a line break inside, where csh starts a new command (write it on one line)")
		return
	}
	var unquoted strings.Builder // with _ for all that is quoted or escaped
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			unquoted.WriteString(escape().ReplaceAllString(lit.Value, "_"))
		} else {
			unquoted.WriteByte('_')
		}
	}
	switch bare := unquoted.String(); {
	case strings.Contains(bare, `\`):
		c.hazard(word, "has a backslash that is an escape to fish (use single quotes)")
	case strings.HasPrefix(bare, "^"), strings.ContainsFunc(bare, func(r rune) bool { return !unicode.IsPrint(r) }),
		!closed(bare, '{', '}'), !closed(strings.TrimPrefix(bare, "["), '[', ']'):
		c.hazard(word, "is split in another way by fish (quote it)")
	case cshHistory().MatchString(bare):
		c.cshHazard(word, inHistory)
	case strings.Contains(bare, "#"):
		c.cshHazard(word, "starts a comment in csh (quote it)")
	case bare != "{}" && strings.Contains(bare, "{") && c.expand(word).Kind != Many, bare == "{}" && source != bare:
		c.cshHazard(word, "loses its braces in csh (quote it)")
	}
}

// closed reports whether each opening character in text has its closing one.
func closed(text string, opening, closing rune) bool {
	depth := 0
	for _, r := range text {
		if r == opening {
			depth++
		} else if r == closing && depth > 0 {
			depth--
		}
	}
	return depth == 0
}
