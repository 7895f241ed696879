package shell

import (
	"strings"

	"cofre/internal/lazyregexp"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// In an encoding such as GBK, a character can swallow the backslash after it.
	locale = lazyregexp.New(`^(|C|POSIX|en|en_US|\w+\.(UTF-8|utf8))$`)
	digits = lazyregexp.New(`^\d+$`)
	stage  = lazyregexp.New(`^(prod|production|staging)$`)
	pager  = lazyregexp.New(`^(cat)?$`)

	// settings are variables that programs obey, with the values that do no harm.
	settings = map[string]lazyregexp.Regexp{
		"LANG": locale, "LANGUAGE": locale, "LC_ALL": locale, "LC_COLLATE": locale, "LC_CTYPE": locale,
		"LC_MESSAGES": locale, "LC_NUMERIC": locale, "LC_TIME": locale,
		"TERM":      lazyregexp.New(`^[\w-]*$`),
		"RAILS_ENV": stage, "NODE_ENV": stage, "APP_ENV": stage,
		"TZ":      lazyregexp.New(`^[\w/+:-]*$`),
		"COLUMNS": digits, "LINES": digits, "NO_COLOR": digits, "SYSTEMD_COLORS": digits, "GIT_OPTIONAL_LOCKS": digits,
		"PAGER": pager, "GIT_PAGER": pager, "SYSTEMD_PAGER": pager, "MANPAGER": pager,
	}

	// A script's own variables are in lower case by convention, or have these names.
	ownName = lazyregexp.New(`^([a-z][a-z0-9_]*|_|[A-Z]|APP|BASE|CONF|COUNT|DATE|DIR|DOMAIN|FILES?|LOGS?|LOG_?(DIR|FILE)|NAME|NS|OUT|PID|POD|SERVICE|SINCE|SITE|SVC|TODAY|UNIT|URL)$`)

	// These are in lower case too, but zsh, fish or a program obeys them.
	obeyedName = lazyregexp.New(`^((cd|f|man|mail|module_)?path|argv|commands|(dis_)?([gs]?aliases|functions.*|builtins)|options|nameddirs|userdirs|` +
		`histchars|prompt|psvar|watch|status|signals|.*_functions|.*_proxy|p?npm_.*|yarn_.*|zsh_.*|fish_.*)$`)

	// csh has values of its own for these, and keeps them where a line assigns others.
	cshName = lazyregexp.New(`^(_|command|cwd|owd|dirstack|home|shell|shlvl|term|tty|user|group|e?[ug]id|euser|version|tcsh|history|echo_style|killring|prompt[23]|promptchars)$`)
)

// Harmless reports whether setting a variable leaves unchanged what programs do.
func Harmless(name string, value Word) bool {
	if values, ok := settings[name]; ok {
		return value.Kind == Known && values().MatchString(value.Text)
	}
	return ownName().MatchString(name) && !obeyedName().MatchString(name)
}

func (w *walker) assign(at syntax.Node, name string, value Word) {
	if _, ok := w.values[name]; ok {
		w.reassigned = true
	}
	if delete(w.temporary, name); value.Text == temporaryName {
		w.temporary[name] = true
	}
	if !Harmless(name, value) {
		w.hazard(at, "sets a variable that may change what programs do")
	}
}

// bind records a value that the variable has for sure. If it is assigned again
// while bound, the whole line is walked anew without bindings.
func (w *walker) bind(name string, value Word) {
	if w.values != nil && !cshName().MatchString(name) && len(value.Text) <= longestValue {
		value.Kind = min(value.Kind, One)
		w.values[name] = value
	}
}

func (w *walker) assignment(a *syntax.Assign) {
	if a.Name == nil || a.Naked || a.Append || a.Index != nil || a.Array != nil {
		w.reassigned = true
		w.hazard(a, "is not a plain assignment")
		return
	}
	w.assign(a, a.Name.Value, w.expand(a.Value))
}

// bindStatement binds what a statement of nothing but assignments sets.
func (w *walker) bindStatement(s *syntax.Stmt) {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) > 0 || len(call.Assigns) > 1 || s.Background || len(s.Redirs) > 0 {
		return
	}
	for _, a := range call.Assigns {
		// Globs and braces stay as they are here, to expand where the variable is used.
		if value := w.expand(a.Value); value.Kind != Many && !strings.Contains(value.Text, ":~") {
			w.bind(a.Name.Value, value)
		}
	}
}

func (w *walker) value(p *syntax.ParamExp) Word {
	source := w.source(p)
	if p.Param == nil {
		return Word{Text: "${…}", Kind: One}
	}
	name := p.Param.Value
	// In zsh, $name:h is a part of the value.
	if source == "${"+name+"}" || p.Short && !strings.HasPrefix(w.after(p), ":") {
		if value, ok := w.values[name]; ok {
			return value
		}
		if w.temporary[name] {
			return Word{Text: temporaryName, Kind: One}
		}
		switch name {
		case "HOME":
			return Word{Text: "~", Prefix: "~", Kind: Home, Files: true}
		case "PWD":
			return Word{Text: "$PWD", Prefix: "/", Kind: One}
		}
	}
	return Word{Text: "$" + name, Kind: One}
}

// plainParameter is every form that neither assigns nor evaluates. Operands
// hold no quotes, as the shells disagree on those inside double quotes.
var plainParameter = lazyregexp.New(`^\$\{(#?(\w+|[@*#?$!])|\w+(:?[-+?]|##?|%%?|//?)([\w ./*?:,=@%+-]|\$\w)*|\w+:\d+(:\d+)?)\}$`)

func (w *walker) parameter(p *syntax.ParamExp) {
	if !p.Short && !plainParameter().MatchString(w.source(p)) {
		w.hazard(p, "may assign or run code as it expands")
	}
	if p.Short && zshSubscript().MatchString(w.after(p)) {
		w.hazard(p, "is followed by what zsh takes for a subscript")
	}
}

// Compiled late, since a long count slows the start of every command.
var zshSubscript = lazyregexp.New(`^\w{0,256}\[`)

// arithmetic evaluates the values of variables as expressions, in which a
// subscript can run a command. So it is safe on known numbers alone.
func (w *walker) arithmetic(x syntax.ArithmExpr) bool {
	switch x := x.(type) {
	case *syntax.BinaryArithm:
		switch x.Op {
		case syntax.Add, syntax.Sub, syntax.Mul, syntax.Quo, syntax.Rem:
			return w.arithmetic(x.X) && w.arithmetic(x.Y)
		}
	case *syntax.ParenArithm:
		return w.arithmetic(x.X)
	case *syntax.Word:
		return w.expand(x).IsNumber() || w.values[x.Lit()].IsNumber()
	}
	return false
}
