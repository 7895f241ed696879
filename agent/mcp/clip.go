package mcp

import (
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"cofre/mask/mark"
)

const (
	// margin is kept beyond each end, to see a mask that lies across the cut.
	margin = 64
	window = endSize + margin

	cutLine = "\n[cofre cut %d bytes here]\n"
)

var cutPattern = regexp.MustCompile(`(?m)^\[cofre cut \d+ bytes here\]$`)

// A clip keeps the two ends of a stream.
type clip struct {
	kept  []byte
	total int64
}

func (c *clip) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	c.kept = append(c.kept, p...)
	if len(c.kept) > 4*window {
		c.kept = append(c.kept[:window], c.kept[len(c.kept)-window:]...)
	}
	return len(p), nil
}

func (c *clip) text() (text string, cut bool) {
	if c.total <= 2*window {
		return string(c.kept), false
	}
	head, tail := c.kept[:window], c.kept[len(c.kept)-window:]
	head, tail = head[:boundary(head, endSize)], tail[boundary(tail, margin):]
	return fmt.Sprintf("%s"+cutLine+"%s", head, c.total-int64(len(head)+len(tail)), tail), true
}

// boundary moves at back to the start of the mask or the rune that it is in.
// Half a mask would get past the guards that keep masks off the server.
func boundary(text []byte, at int) int {
	for start := 0; start < at; {
		before, mask, _ := mark.Cut(text[start:])
		start += len(before)
		if start < at && at < start+len(mask) {
			return start
		}
		start += len(mask)
	}
	for start := at; start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return at
}

// checkWhole refuses text that was copied from a cut stream.
func checkWhole(text string) error {
	if cutPattern.MatchString(text) {
		return errors.New("nothing was sent: the text has the line that marks cut output, so part of it is missing; " +
			"change the file in place with run, as with sed -i")
	}
	return nil
}
