package mask

import (
	"bytes"
	"io"
	"slices"

	"cofre/mask/recognize"
)

const (
	// No form holds one of lineEnds, so all that comes before the last can be decided.
	lineEnds = "\n\r\x00"
	// An unfinished line is held until it is longer than maxHeldLine; from then on, only its tail.
	maxHeldLine = 2 * tail
	tail        = recognize.Ahead + recognize.Behind
	// textAround is how much text must come before a secret that is found amid binary data.
	textAround = 48
	// step is how much is worked on at a time, and then written. It fits in a core's
	// cache. A smaller step is slower, since each write wakes the reader.
	step = 256 << 10
	// hintedStep is for the stricter rules, which are far slower. The answer to a lock waits for a step to end.
	hintedStep = 64 << 10
)

// A span is text to mask.
type span struct{ start, end int }

// A Writer masks one stream. It holds back only what its shape calls for: an
// unfinished line, full-width lines of base64 or hex, a value of several lines.
type Writer struct {
	Masker
	to     io.Writer
	tagger *tagger
	masks  int

	// raw searches the stream as it is. From the first escape sequence on, plain
	// searches it too, and is the one that reads shapes.
	raw   search
	plain *plainView

	// These are places in the buffer of raw:
	released int    // all before it has gone out
	spans    []span // found, and not yet released
	recalled []span // found by the Memory, and not yet among spans
	unmasked bool   // a secret was found that VaultOnly lets out

	out []byte
}

// NewWriter returns a Writer, which must be closed for the last of the stream to go out.
func (m Masker) NewWriter(to io.Writer) *Writer {
	w := &Writer{Masker: m, to: to, tagger: m.Key.tagger()}
	if w.needsScanner() {
		w.raw.scanner = m.Set.table.NewScanner(m.Hint)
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
	size := step
	if w.Hint.Level != recognize.Unhinted {
		size = hintedStep
	}
	for chunk := range slices.Chunk(p, size) {
		w.compact()
		if err := w.advance(chunk, false); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Close releases what was held. It does not close the underlying writer.
func (w *Writer) Close() error { return w.advance(nil, true) }

// advance takes a chunk, and releases the text as far as its shape allows.
func (w *Writer) advance(chunk []byte, final bool) error {
	limit := w.find(chunk, final)
	w.merge()
	admitted, limit := w.admitRecalled(limit)
	switch {
	case len(admitted) == 0:
	case w.VaultOnly:
		w.unmasked = true
	default:
		w.spans = append(w.spans, admitted...)
		w.merge()
	}
	if w.unmasked && w.OnUnmasked != nil {
		if err := w.OnUnmasked(); err != nil {
			return err
		}
		if w.OnUnmasked = nil; !w.needsScanner() {
			if w.raw.scanner = nil; w.plain != nil {
				w.plain.scanner = nil
			}
		}
	}
	return w.release(limit)
}

// find takes a chunk, and returns the place before which all spans have been found.
func (w *Writer) find(chunk []byte, final bool) (limit int) {
	if w.plain == nil && !w.Binary && bytes.IndexByte(chunk, escapeByte) >= 0 {
		w.plain = &plainView{search: w.raw}
		w.plain.buffer, w.plain.wrapped, w.raw.scanner, w.raw.valueEnd = bytes.Clone(w.raw.buffer), unwrapper{}, nil, 0
	}
	w.raw.append(chunk)
	if w.plain == nil {
		w.raw.advance(&w.Masker, final, w.found)
		return w.raw.limit
	}
	w.plain.take(chunk, final)
	w.plain.advance(&w.Masker, final, func(s span, from origin) { w.found(w.plain.inStream(s, w.raw.base), from) })
	// What looks like a sequence may be, or hold, a part of one of the vault's values.
	w.raw.advance(&Masker{Set: w.Set}, final, w.found)
	if final {
		return w.raw.limit
	}
	return min(w.raw.limit, w.plainLimit())
}

// plainLimit is the limit of plain, as a place in the buffer of raw.
func (w *Writer) plainLimit() int { return w.plain.inStream(span{end: w.plain.limit}, w.raw.base).end }

func (w *Writer) found(s span, from origin) {
	switch {
	case from == byMemory:
		w.recalled = append(w.recalled, s)
	case from == byShape && w.VaultOnly:
		w.unmasked = true
	default:
		w.add(s)
	}
}

// admitRecalled returns the remembered values that count, and the limit before the undecided ones.
// One that covers only a part of another secret is dropped. A caller can put any
// value into the Memory, and would else see whether that secret starts with a guess.
func (w *Writer) admitRecalled(limit int) (admitted []span, newLimit int) {
	cuts := func(at int) bool {
		next, _ := slices.BinarySearchFunc(w.spans, at, func(s span, at int) int { return s.start - at })
		return next > 0 && at < w.spans[next-1].end
	}
	newLimit = limit
	w.recalled = slices.DeleteFunc(w.recalled, func(s span) bool {
		if s.end > limit {
			newLimit = min(newLimit, s.start)
			return false
		}
		if !cuts(s.start) && !cuts(s.end) {
			admitted = append(admitted, s)
		}
		return true
	})
	return admitted, newLimit
}

// add merges as it goes where it can, so that a match at every byte needs no list.
func (w *Writer) add(s span) {
	if n := len(w.spans) - 1; n >= 0 && s.start < w.spans[n].end && w.spans[n].start < s.end {
		w.spans[n] = span{min(s.start, w.spans[n].start), max(s.end, w.spans[n].end)}
		return
	}
	w.spans = append(w.spans, s)
}

// merge sorts the spans, and joins those that overlap.
func (w *Writer) merge() {
	unmerged := w.spans
	slices.SortFunc(unmerged, func(a, b span) int { return a.start - b.start })
	w.spans = w.spans[:0]
	for _, s := range unmerged {
		w.add(s)
	}
}

func (w *Writer) release(limit int) error {
	buffer := w.raw.buffer
	if w.OnSecret != nil {
		for _, s := range w.spans {
			if err := w.OnSecret(buffer[s.start:s.end]); err != nil {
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
			w.out = w.tagger.appendMask(append(w.out, buffer[w.released:s.start]...), buffer[s.start:s.end])
			w.masks++
		}
		w.released = max(w.released, s.end)
		done++
	}
	w.spans = slices.Delete(w.spans, 0, done)

	plain := buffer[w.released:max(w.released, limit)]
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
	held := w.released
	if w.plain != nil {
		w.plain.compact()
		held = min(held, w.plainLimit())
	}
	drop := w.raw.compact(held)
	if drop == 0 {
		return
	}
	w.released -= drop
	for _, spans := range [][]span{w.spans, w.recalled} {
		for i, s := range spans {
			spans[i] = span{s.start - drop, s.end - drop}
		}
	}
}
