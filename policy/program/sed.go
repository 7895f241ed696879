package program

import (
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/policy/shell"
)

func sedScripts(c *call) {
	scripts := c.values("-e --expression")
	if scripts == nil && len(c.operands) > 0 {
		scripts = c.operands[:1]
	}
	for _, o := range c.options {
		// A sed that stops at the first operand takes that for the script.
		if o.after > 0 && (o.name == "-e" || o.name == "--expression") {
			c.reject(c.operands[0])
		}
	}
	for _, script := range scripts {
		if script.Kind != shell.Known || !sedPrints(script.Text) {
			c.reject(script)
		}
	}
}

var (
	sedLines   = lazyregexp.New(`^[\s\d$,~+!;{}IM]*`)
	sedCommand = lazyregexp.New(`^([pPdDnNgGhHxzF=lqQ]|[:btT] ?\w*(;|\n|$))`)
	sedFlags   = lazyregexp.New(`^[gpiImM\d]* *([;}\n]|$)`)
)

// sedPrints reports whether a script has only commands that print or edit the stream.
func sedPrints(script string) bool {
	for ok := true; ok; {
		script = script[len(sedLines().FindString(script)):]
		switch {
		case script == "":
			return true
		case script[0] == '/':
			script, ok = skipRegexp(script[1:], '/', true)
		case len(script) > 1 && strings.ContainsAny(script[:1], `\sy`) && strings.ContainsAny(script[1:2], "/|#,@:!%_~;"):
			script, ok = skipDelimited(script[0], script[1], script[2:])
		default:
			command := sedCommand().FindString(script)
			script, ok = script[len(command):], command != ""
		}
	}
	return false
}

// skipDelimited skips the rest of an s or y command, or of an address like \,x,.
func skipDelimited(command, delimiter byte, s string) (rest string, ok bool) {
	if command == 'y' {
		rest, ok = skipText(s, delimiter)
		// BusyBox reads brackets here as in a regular expression.
		s, ok = rest, ok && !strings.Contains(s[:len(s)-len(rest)], "[")
	} else {
		s, ok = skipRegexp(s, delimiter, true)
	}
	if !ok || command == '\\' {
		return s, ok
	}
	if s, ok = skipText(s, delimiter); !ok {
		return "", false
	}
	return s[len(sedFlags().FindString(s)):], sedFlags().MatchString(s)
}

// skipText returns what follows the first delimiter that is not escaped, on one line.
func skipText(s string, delimiter byte) (rest string, ok bool) {
	return skipTo(s, delimiter, func(string) int { return 1 })
}

// skipTo is skipText with a measure for what starts at a [. A size of 0 gives up.
func skipTo(s string, delimiter byte, bracketSize func(string) int) (rest string, ok bool) {
	for i := 0; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == delimiter:
			return s[i+1:], true
		case s[i] == '\\' && !strings.HasPrefix(s[i+1:], "\n"):
			i++
		case s[i] == '[':
			size := bracketSize(s[i:])
			if size == 0 {
				return "", false
			}
			i += size - 1
		}
	}
	return "", false
}

// bracket is a bracket expression that all implementations end at the same place.
var bracket = lazyregexp.New(`^\[(\^\]|\^|\])?([^][\\\n]|\[:[a-z]+:\]|\\[\w.\\-])*\]`)

// skipRegexp is skipText for a regular expression. Every sed lets a simple
// bracket expression hold the delimiter, but not every awk.
func skipRegexp(s string, delimiter byte, inBrackets bool) (rest string, ok bool) {
	return skipTo(s, delimiter, func(from string) int {
		set := bracket().FindString(from)
		unsure := strings.IndexByte(set, delimiter) >= 0 && (!inBrackets || strings.Count(set, "]") > 1)
		if set == "[]" || set == "[^]" || unsure {
			return 0
		}
		return len(set)
	})
}
