package program

import (
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/policy/shell"
)

func awkScript(c *call) {
	if len(c.operands) == 0 {
		return
	}
	if script := c.operands[0]; script.Kind != shell.Known || !awkPrints(script.Text) {
		c.reject(script)
	}
	for _, w := range c.operands[1:] {
		// To gawk, /inet/tcp/… is a connection.
		if w.MayBeUnder("/inet") || w.MayStart("-") && !w.Is("-") {
			c.reject(w)
		}
	}
}

// slash is what a / would start at some place in an awk script.
type slash int

const (
	startsRegexp slash = iota
	divides
	disputed // implementations differ, so the rest cannot be read for sure
)

var awkReaches = lazyregexp.New(`system|getline|extension|ARGV|SYMTAB`)

const awkKeywords list = "print printf return exit else do in case default delete length next nextfile break continue func function BEGIN END"

// awkPrints reports whether a script is free of commands, pipes, and
// redirections of print. It reads just enough to tell code from strings and
// regular expressions.
func awkPrints(s string) bool {
	var (
		next     slash
		last     string
		parens   []slash // for each that is open, what a / after its end starts
		printing = -1    // how many were open at the start of the current print
	)
	for s != "" {
		token := awkToken(s)
		rest, ok, now := s[len(token):], true, startsRegexp
		switch c := token[0]; {
		case c == ' ', c == '\t':
			s = rest
			continue
		case c == '"':
			rest, ok = skipText(rest, '"')
			now = divides
		case c == '/' && next == startsRegexp:
			rest, ok = skipRegexp(rest, '/', false)
			now = disputed
		case c == '/':
			ok = next == divides && !strings.HasPrefix(rest, "=")
		case c == '(' && list("if while for switch").has(last):
			parens = append(parens, disputed)
		case c == '(':
			parens = append(parens, divides)
		case c == ')' && len(parens) > 0:
			now, parens = parens[len(parens)-1], parens[:len(parens)-1]
		case c == ']', c == '.':
			now = divides
		case token == "++", token == "--", c == '$':
			now = disputed
		case c == '>':
			ok = printing < 0 || len(parens) > printing
		case c == ';', c == '}':
			printing = -1
		case isWordByte(c):
			now, ok = divides, !awkReaches().MatchString(token)
			if awkKeywords.has(token) {
				now = disputed
			}
			if token == "print" || token == "printf" {
				printing = len(parens)
			}
			// 1e3 is a number, but 1print is two tokens.
			ok = ok && (c > '9' || strings.Trim(token, "0123456789e") == "")
		default:
			ok = token == "||" || strings.ContainsAny(token, "{[,?:!~=<+-*%^&\n")
		}
		if !ok {
			return false
		}
		s, next, last = rest, now, token
	}
	return true
}

func awkToken(s string) string {
	if len(s) > 1 && s[0] == s[1] && strings.ContainsAny(s[:1], "|+-") {
		return s[:2]
	}
	end := 1
	for isWordByte(s[0]) && end < len(s) && isWordByte(s[end]) {
		end++
	}
	return s[:end]
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
