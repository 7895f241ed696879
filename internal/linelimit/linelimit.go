// Package linelimit bounds the length of a shell line. It is apart from cmdline
// because the thin clients use it, and start sooner without that package's regular expressions.
package linelimit

import "cofre/internal/fault"

// MaxBytes is the length of the longest line: Linux gives a shell no longer argument.
const MaxBytes = 128<<10 - 1

// Check refuses a line that is longer than limit.
func Check(line string, limit int) error {
	if len(line) <= limit {
		return nil
	}
	return fault.WithHint(fault.Usage.Errorf("the command has %d bytes, which is over the limit of %d", len(line), limit),
		"send a long script on stdin, to sh -s")
}
