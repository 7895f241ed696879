package cmdline

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"cofre/internal/lazyregexp"
)

// launcher decodes its arguments, and runs the first as a script with the rest. The quotes around
// env keep an alias away, and env keeps away a function named sh. rbash would refuse /bin/sh.
const launcher = `'env' sh -c 'set +avx; for w do w=$(printf %b. "$w"); set -- "$@" "${w%.}"; shift; done; ` +
	`w=$1; shift; eval "unset w; $w"' cofre`

// Sh returns a line that has sh run a script with arguments. bash, dash, zsh, fish, tcsh and
// BusyBox ash all pass on every byte of them but NUL. The script gets the line's stdin.
func Sh(script string, arguments ...string) string {
	var line strings.Builder
	line.WriteString(launcher)
	for _, word := range append([]string{script}, arguments...) {
		line.WriteString(" '")
		encode(&line, word)
		line.WriteByte('\'')
	}
	return line.String()
}

// encode writes a word for printf %b, with nothing that any shell changes inside single quotes.
func encode(to *strings.Builder, word string) {
	for word != "" {
		r, size := utf8.DecodeRuneInString(word)
		switch {
		case r == '\n':
			to.WriteString(`\n`)
		case unicode.IsPrint(r) && !strings.ContainsRune(`\'!`+string(utf8.RuneError), r):
			to.WriteString(word[:size])
		default:
			for _, b := range []byte(word[:size]) {
				fmt.Fprintf(to, `\0%03o`, b)
			}
		}
		word = word[size:]
	}
}

var indentOrComment = lazyregexp.New(`(?m)^\s*(#.*\n)?`)

// Compact removes a script's indentation and comment lines, since some servers take only short commands.
func Compact(script string) string { return indentOrComment().ReplaceAllString(script, "") }
