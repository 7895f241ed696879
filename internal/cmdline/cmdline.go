// Package cmdline builds the shell lines that cofre sends to servers.
package cmdline

import (
	"slices"
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/internal/printable"
)

// StopCsh goes before a line, and ends csh and tcsh before they read that line. It
// does nothing in other shells: only csh drops a backslash inside single quotes.
const StopCsh = `test '\!' != '!' || exec sh -c 'echo "` + CshStopped + `" >&2; exit 126'` + "\n"

// CshStopped is what StopCsh prints.
const CshStopped = "the login shell is csh, which would misread this line"

var (
	leadingSudo  = lazyregexp.New(`^\s*((/usr)?/bin/)?sudo[ \t]`)
	plainLine    = lazyregexp.New(`^[\w ./:=,@+-]*$`)
	variableName = lazyregexp.New(`^[A-Za-z_]\w*$`)
	// program is a first word that is no flag or assignment, however it is expanded.
	program = lazyregexp.New(`^\s*([\w/.][\w/.+-]*)(\s|$)`)
)

// IsVariableName reports whether a shell takes name for a variable.
func IsVariableName(name string) bool { return variableName().MatchString(name) }

// IsPlain reports whether a line is only words with spaces between, with
// nothing that a shell could take for a quote, an operator or an expansion.
func IsPlain(line string) bool { return plainLine().MatchString(line) }

// StartsWithSudo reports whether the first word of a line is sudo.
func StartsWithSudo(line string) bool { return leadingSudo().MatchString(line) }

// WithoutSudo returns a line without the sudo that it starts with.
func WithoutSudo(line string) string { return leadingSudo().ReplaceAllString(line, "") }

// WithSudo returns a line that starts with sudo and runs all of line as root.
// Plain words go to sudo itself, which may allow only some programs.
func WithSudo(line string) string {
	builtins := strings.Fields(". cd command eval exec exit export set source time type ulimit umask")
	if IsOneProgram(line) && !slices.Contains(builtins, strings.Fields(line)[0]) {
		return "sudo " + strings.TrimSpace(line)
	}
	return "sudo sh -c " + printable.ShellWord(line)
}

// IsOneProgram reports whether line is one program with its arguments, and nothing to expand.
func IsOneProgram(line string) bool {
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote == 0 && c == '\\':
			i++
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == quote:
			quote = 0
		case quote == '\'':
		case strings.IndexByte("$`\\", c) >= 0, quote == 0 && strings.IndexByte("|&;<>()*?[]{}~#!\n", c) >= 0:
			return false
		}
	}
	return quote == 0 && program().MatchString(line)
}
