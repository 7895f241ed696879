package mask

import (
	"io"
	"slices"

	"cofre/mask/format"
	"cofre/mask/recognize"
)

const (
	// No form holds one of lineEnds, so all that comes before the last can be decided.
	lineEnds = "\n\r\x00"
	// An unfinished line is held until it is longer than endless; from then on, only its tail.
	endless = 2 * tail
	tail    = recognize.Ahead + recognize.Behind
	// textAround is how much text must come before a secret that is found amid binary data.
	textAround = 48
	// step is how much is worked on at a time, so that it stays in the cache.
	step = 64 << 10
)

// A span is text to mask.
type span struct{ start, end int }

// A Writer masks one stream. It holds back only what its shape calls for: an
// unfinished line, full-width lines of base64 or hex, a value of several lines.
type Writer struct {
	Masker
	to      io.Writer
	tagger  tagger
	scanner *recognize.Scanner
	wrapped unwrapper
	masks   int

	// buffer starts at offset base of the stream. These are places in it:
	buffer   []byte
	base     int64
	released int    // all before it has gone out
	line     int    // the start of the unfinished line; below 0 if that is no longer here
	matched  int    // forms that start before it have been found
	unwrapAt int    // where the unwrapper goes on
	spans    []span // found, and not yet released

	out []byte
}

// NewWriter returns a Writer, which must be closed for the last of the stream to go out.
func (m Masker) NewWriter(to io.Writer) *Writer {
	w := &Writer{Masker: m, to: to, tagger: m.Key.tagger()}
	if w.needsScanner() {
		w.scanner = m.Set.table.NewScanner().Hinted(m.Hint)
	}
	return w
}

// needsScanner reports whether anything is to be found by its shape.
func (m Masker) needsScanner() bool {
	return !m.VaultOnly || m.OnUnmasked != nil || len(m.Set.weak) > 0 && !m.Binary
}

// Masks returns how many have gone out.
func (w *Writer) Masks() int { return w.masks }

func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		chunk := rest[:min(len(rest), step)]
		rest = rest[len(chunk):]
		w.compact()
		w.buffer = append(w.buffer, chunk...)
		if last := lastLineEnd(chunk); last >= 0 {
			w.line = len(w.buffer) - len(chunk) + last + 1
		}
		var err error
		if len(w.buffer)-w.line > endless {
			err = w.advance(w.buffer, len(w.buffer)-recognize.Ahead, len(w.buffer)-tail, false)
		} else if w.line > w.matched {
			err = w.advance(w.buffer[:w.line], w.line, w.line, false)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Close releases what was held. It does not close the underlying writer.
func (w *Writer) Close() error { return w.advance(w.buffer, len(w.buffer), len(w.buffer), true) }

func lastLineEnd(text []byte) int {
	for i, c := range slices.Backward(text) {
		if c <= '\r' && (c == '\n' || c == '\r' || c == 0) {
			return i
		}
	}
	return -1
}

// advance finds the secrets that start in text before to, and releases the
// text up to limit, or as far as its shape allows.
func (w *Writer) advance(text []byte, to, limit int, final bool) error {
	found := func(s span) { w.add(s) }
	if len(w.Set.forms) > 0 {
		from := w.matched
		w.Set.patterns.Find(text[from:min(len(text), to+maxForm)], func(start, id int) {
			if from+start < to {
				found(w.Set.forms[id].span(text, from+start))
			}
		})
	}
	w.matched = to

	// Even with nothing to find, or holding back would tell that the vault is empty.
	var hold bool
	atLine := w.base+int64(w.unwrapAt) == 0 || text[w.unwrapAt-1] == '\n'
	if w.unwrapAt, hold = w.wrapped.scan(w.Set, text, w.unwrapAt, atLine, final, func(s span, _ int) { w.add(s) }); hold {
		limit = min(limit, w.unwrapAt)
	}

	unmasked := false
	if w.scanner != nil {
		limit = min(limit, w.scanner.Scan(text, w.base, to, final, func(s recognize.Span) {
			// Compressed data looks like a setting several times in each gigabyte.
			if w.Binary && slices.ContainsFunc(text[max(0, s.Start-textAround):s.End], format.IsControl) {
				return
			}
			if s.Sure && !w.VaultOnly || w.Set.weak[string(text[s.Start:s.End])] {
				found(span{s.Start, s.End})
			} else if s.Sure {
				unmasked = true
			}
		}))
	}
	if unmasked && w.OnUnmasked != nil {
		if err := w.OnUnmasked(); err != nil {
			return err
		}
		if w.OnUnmasked = nil; !w.needsScanner() {
			w.scanner = nil
		}
	}
	return w.release(limit)
}

// add merges as it goes where it can, so that a match at every byte needs no list.
func (w *Writer) add(s span) {
	if n := len(w.spans) - 1; n >= 0 && s.start < w.spans[n].end && w.spans[n].start < s.end {
		w.spans[n] = span{min(s.start, w.spans[n].start), max(s.end, w.spans[n].end)}
		return
	}
	w.spans = append(w.spans, s)
}

func (w *Writer) release(limit int) error {
	unmerged := w.spans
	slices.SortFunc(unmerged, func(a, b span) int { return a.start - b.start })
	w.spans = w.spans[:0]
	for _, s := range unmerged {
		w.add(s)
	}

	if w.Exact != nil {
		for _, s := range w.spans {
			if err := w.Exact(w.buffer[s.start:s.end]); err != nil {
				return err
			}
		}
		w.spans = w.spans[:0]
	}

	w.out = w.out[:0]
	done := 0
	for _, s := range w.spans {
		if s.start >= w.released { // else it prolongs the last mask
			// What lies past the limit may yet be joined by more, and that would change its tag.
			if s.start >= limit || s.end > limit && s.end-s.start < tagged {
				limit = min(limit, s.start)
				break
			}
			w.out = w.tagger.appendMask(append(w.out, w.buffer[w.released:s.start]...), w.buffer[s.start:s.end])
			w.masks++
		}
		w.released = max(w.released, s.end)
		done++
	}
	w.spans = slices.Delete(w.spans, 0, done)

	plain := w.buffer[w.released:max(w.released, limit)]
	w.released += len(plain)
	if len(w.out) > 0 {
		w.out = append(w.out, plain...)
		plain = w.out
	}
	if len(plain) == 0 {
		return nil
	}
	_, err := w.to.Write(plain)
	return err
}

// compact drops what is neither held nor needed as context.
func (w *Writer) compact() {
	// A long mask may have gone out ahead of what has been looked at.
	drop := min(w.released, w.matched, w.unwrapAt) - tail - recognize.Behind
	if drop < len(w.buffer)/2 {
		return
	}
	w.buffer = w.buffer[:copy(w.buffer, w.buffer[drop:])]
	w.base += int64(drop)
	w.released, w.matched, w.unwrapAt = w.released-drop, w.matched-drop, w.unwrapAt-drop
	w.line = max(w.line-drop, -endless)
	for i, s := range w.spans {
		w.spans[i] = span{s.start - drop, s.end - drop}
	}
}
