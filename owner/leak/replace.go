package leak

import (
	"bufio"
	"bytes"

	"cofre/internal/lazyregexp"
)

// jsonStart tells JSON that has another extension.
var jsonStart = lazyregexp.New(`^\x{feff}?\s*(\[\s*)*[{[]\s*"`)

// A replacer copies a stream with a mask in place of each run of hits. In JSON
// it takes an escape whole or not at all, and never a string's own quotes.
type replacer struct {
	to   *bufio.Writer
	json bool

	begun, inString, masking bool
	// at is the next byte to look at, and hidden the end of the hits so far; both count from the next window's start.
	at, hidden int
}

func (r *replacer) window(w window) error {
	if bytes.IndexByte(w.text, 0) >= 0 {
		return errBinary
	}
	r.begun, r.json = true, r.json || !r.begun && jsonStart().Match(w.text)
	at, hidden, hits := w.from+r.at, w.from+r.hidden, w.hits
	kept := at
	for at < w.to {
		c, end := w.text[at], at+1
		if r.inString && c == '\\' {
			end = at + escapeLength(w.text[at:])
		}
		for ; len(hits) > 0 && hits[0].start < end; hits = hits[1:] {
			hidden = max(hidden, hits[0].end)
		}
		switch {
		case at >= hidden:
			r.masking = false
			if r.json && (c == '"' || c == '\n') { // a torn line must not spoil the next
				r.inString = c == '"' && !r.inString
			}
		case r.json && (!r.inString || c == '"'):
			return errJSON
		default:
			if !r.masking {
				_, _ = r.to.Write(w.text[kept:at]) // the error stays, for the last write
				_, _ = r.to.Write(appendMask(nil))
			}
			r.masking, kept = true, end
		}
		at = end
	}
	r.at, r.hidden = at-w.to, max(0, hidden-w.to)
	_, err := r.to.Write(w.text[kept:at])
	return err
}

func escapeLength(text []byte) int {
	switch {
	case len(text) < 2 || text[1] == '\n':
		return 1
	case text[1] == 'u' && len(text) >= 6 && !bytes.ContainsAny(text[2:6], "\"\n"):
		return 6
	}
	return 2
}
