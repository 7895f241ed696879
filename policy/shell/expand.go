package shell

import (
	"strings"

	"cofre/internal/lazyregexp"

	"mvdan.cc/sh/v3/syntax"
)

// temporaryName is the text of a word that mktemp gives.
const temporaryName = "$(mktemp)"

// expansion builds a Word from left to right.
type expansion struct {
	text   []byte
	prefix string
	kind   Kind
	opaque bool // something unknown is not a file name
	splits bool // a new word may start anywhere
	braces bool
}

// unknown ends the known prefix with lead, if it has not ended yet.
func (e *expansion) unknown(kind Kind, lead string, files bool) {
	if e.kind <= Home {
		e.prefix = string(e.text) + lead
	}
	e.kind, e.opaque = max(e.kind, kind), e.opaque || !files
}

// insert adds the value of a variable or substitution.
func (e *expansion) insert(value Word, quoted bool) {
	switch {
	case !quoted && (value.Kind > Home || value.Text == "" || strings.ContainsAny(value.Text, " \t\n*?[\\(")):
		e.unknown(Many, "", false)
		e.splits = true
	case value.Kind == Home && len(e.text) == 0 && e.kind == Known:
		e.kind = Home
	case value.Kind != Known:
		e.unknown(One, value.Prefix, value.Files)
	}
	e.text = append(e.text, value.Text...)
}

// unquoted adds text in which globs and braces count.
func (e *expansion) unquoted(text string, closes closers) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
		case c == '*', c == '?', c == '[' && closes.bracket:
			e.unknown(Many, "", true)
		case c == '{' && closes.brace:
			e.unknown(Many, "", false)
			e.braces = true
		}
		e.text = append(e.text, text[i])
	}
}

// closers says whether a word has what it takes to make a [ or a { special.
type closers struct{ bracket, brace bool }

func (e *expansion) doubleQuoted(text string) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("$`\"\\", text[i+1]) >= 0 {
			i++
		}
		e.text = append(e.text, text[i])
	}
}

func (e *expansion) word() Word {
	w := Word{Text: string(e.text), Prefix: e.prefix, Kind: e.kind, Files: e.kind != Known && !e.opaque}
	switch {
	case e.splits:
		w.Prefix = ""
	case e.kind <= Home:
		w.Prefix = w.Text
	}
	return w
}

// Bash expands braces first and then reads the result again, so they can spell
// an expansion, and a range of letters can yield a backslash or a backquote.
var respelling = lazyregexp.New(`\$|\{[^0-9]\.\.`)

// expand says what is known of a word. It leaves hazards inside substitutions to the walk.
func (w *walker) expand(word *syntax.Word) Word {
	if word == nil {
		return Literal("")
	}
	if lit, ok := word.Parts[0].(*syntax.Lit); ok && len(word.Parts) == 1 && !strings.ContainsAny(lit.Value, `\*?[{~=`) {
		return Literal(lit.Value)
	}
	source := w.source(word)
	closes := closers{
		bracket: strings.Contains(source, "]"),
		brace:   strings.Contains(source, ",") || strings.Contains(source, ".."),
	}
	var e expansion
	switch {
	case source == "~", strings.HasPrefix(source, "~/"):
		e.kind = Home
	case strings.HasPrefix(source, "~"), strings.HasPrefix(source, "=") && strings.Trim(source, "=") != "":
		e.unknown(One, "/", false) // ~user, and zsh's =program
	}
	w.parts(&e, word.Parts, false, closes)
	if e.braces && respelling().MatchString(source) {
		w.hazard(word, "may turn into other shell code")
	}
	return e.word()
}

func (w *walker) parts(e *expansion, parts []syntax.WordPart, quoted bool, closes closers) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				e.doubleQuoted(part.Value)
			} else {
				e.unquoted(part.Value, closes)
			}
		case *syntax.SglQuoted:
			if part.Dollar && (part.Value == `\t` || part.Value == `\n`) {
				e.unknown(One, " ", false) // in no shell is it empty or a flag
			} else if part.Dollar {
				e.unknown(One, "", false)
			}
			e.text = append(e.text, part.Value...)
		case *syntax.DblQuoted:
			if part.Dollar {
				e.unknown(One, "", false)
			}
			w.parts(e, part.Parts, true, closes)
		case *syntax.ParamExp:
			e.insert(w.value(part), quoted && part.Param != nil && part.Param.Value != "@")
		case *syntax.ProcSubst:
			e.insert(Word{Text: "<(…)", Prefix: "/dev/fd/", Kind: One}, true)
		default:
			shown := "$(…)"
			if source := w.source(part); source == "$(pwd)" || source == "`pwd`" {
				shown = "$PWD"
			} else if strings.HasPrefix(source, "$(mktemp") {
				shown = temporaryName
			}
			e.insert(Word{Text: shown, Kind: One}, quoted)
		}
	}
}
