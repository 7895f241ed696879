// Package lazyregexp compiles a regular expression at its first use. The cofre
// program links hundreds of them, and most of its commands need none.
package lazyregexp

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// New returns a function that returns the compiled expression.
// In a test it compiles at once, so that any test of a package finds a mistake.
func New(expression string) Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	if strings.HasSuffix(os.Args[0], ".test") {
		compiled()
	}
	return compiled
}

// A Regexp returns its compiled expression.
type Regexp func() *regexp.Regexp
