package mask

import (
	"bytes"
	"slices"
	"strings"
)

// A line is full-width if, after any indentation, it has this many characters
// of base64 or hex and nothing else: xxd and Ruby wrap at 60, and PEM at 64.
// After other text it must have a width that programs wrap at, and not look like a path or a digest.
const (
	minWidth = 60
	maxWidth = 128
	maxLine  = 512
)

// notBase64 has numbers, so that several bytes can be tested with one branch.
var notBase64 = func() (set [256]uint8) {
	for c := range set {
		if !isAlphanumeric(byte(c)) && strings.IndexByte("+/-_", byte(c)) < 0 {
			set[c] = 1
		}
	}
	return set
}()

func isBase64(c byte) bool { return notBase64[c] == 0 }

// nextRun skips text in which no minWidth characters in a row are base64. It returns
// an index in the next run that may be so long, or the length of the text.
func nextRun(text []byte, at int) int {
	// Such a run covers a whole cell. Nearly any other cell fails on a few samples, with one branch.
	const cell = minWidth / 2
	for ; at+cell <= len(text); at += cell {
		c := (*[cell]byte)(text[at:])
		samples := notBase64[c[0]] | notBase64[c[3]] | notBase64[c[7]] | notBase64[c[10]] | notBase64[c[13]] |
			notBase64[c[16]] | notBase64[c[20]] | notBase64[c[23]] | notBase64[c[26]] | notBase64[c[29]]
		if samples == 0 && afterBase64(c[:], 0) == cell {
			return at
		}
	}
	return len(text)
}

// A formFinder reports each form that stands in a text.
type formFinder func(text []byte, found func(start int, f *form))

// An unwrapper finds forms that run from a full-width line into the next.
type unwrapper struct {
	joined []byte
	pieces []piece
}

// A piece is the part of a line that went into joined.
type piece struct{ line, inText, inJoined int }

// scan looks at the lines that start at or after from. It returns where to go
// on from, and whether the text from there must be held because it may go on.
func (u *unwrapper) scan(forms formFinder, text []byte, from int, atLine, final bool, found func(span, *form)) (next int, hold bool) {
	for at := from; ; atLine = true {
		length := bytes.IndexByte(text[at:], '\n')
		if length < 0 {
			line := text[at:]
			if !atLine || len(line) > maxLine {
				return len(text), false
			}
			// The \n of a CRLF may be all that is missing.
			return at, !final && bytes.HasSuffix(line, []byte("\r")) && fullWidthAt(line) >= 0
		}
		if !atLine || length < minWidth || fullWidthAt(text[at:at+length]) < 0 {
			at += length + 1
			at += bytes.LastIndexByte(text[at:nextRun(text, at)], '\n') + 1
			continue
		}
		var open bool
		at, open = u.join(text, at)
		u.find(forms, found)
		if open && !final {
			first, _ := u.pieceAt(max(0, len(u.joined)-maxForm-2))
			return first.line, true
		}
	}
}

// fullWidthAt returns where a full-width line's data starts, or -1 for any other line.
func fullWidthAt(line []byte) int {
	line = bytes.TrimSuffix(line, []byte("\r"))
	// Most lines fail these few looks, which cost no mispredicted loop.
	n := len(line)
	if n < minWidth || n > maxLine ||
		!isBase64(line[n-1]) || !isBase64(line[n-16]) || !isBase64(line[n-31]) || !isBase64(line[n-46]) || !isBase64(line[n-minWidth]) {
		return -1
	}
	start := n
	for start > 0 && isBase64(line[start-1]) {
		start--
	}
	width, bare := n-start, isBare(line, start)
	if !hasUsualWidth(line[start:]) && (!bare || width < minWidth || width > maxWidth) || !slices.ContainsFunc(line[start:], isAlphanumeric) {
		return -1
	}
	return start
}

// hasUsualWidth reports whether data is as wide as xxd, OpenSSL or base64(1) writes a line. Many log lines
// end in a path or a SHA-256, and must not be held. So the narrower base64 must have a capital that hex lacks.
func hasUsualWidth(data []byte) bool {
	switch len(data) {
	case 60, 64:
		return bytes.ContainsAny(data, "GHIJKLMNOPQRSTUVWXYZ") || len(data) == 60 && len(bytes.TrimLeft(data, "0123456789abcdefABCDEF")) == 0
	case 76:
		return true
	}
	return false
}

// isBare reports whether only indentation comes before an index of a line.
func isBare(line []byte, at int) bool { return len(bytes.Trim(line[:at], " \t")) == 0 }

// join gathers the full-width lines from at on, and the start of the line
// after them, where it stops. It is open if that line has yet to come.
func (u *unwrapper) join(text []byte, at int) (next int, open bool) {
	u.joined, u.pieces = u.joined[:0], u.pieces[:0]
	for prefixed, bare := false, false; at < len(text); {
		line, _, whole := bytes.Cut(text[at:min(len(text), at+maxForm)], []byte("\n"))
		start := fullWidthAt(line)
		// After a bare line, the data goes on at the start of the next, whatever that line ends in.
		if start < 0 || bare && !isBare(line, start) || !whole && !bytes.HasSuffix(line, []byte("\r")) {
			start, end := leadingData(line, prefixed)
			u.add(at, line, start, end)
			return at, false
		}
		u.add(at, line, start, len(bytes.TrimSuffix(line, []byte("\r"))))
		if !whole {
			return at, true
		}
		prefixed, bare = start > 0 && line[start-1] == ':', isBare(line, start)
		at += len(line) + 1
	}
	return at, true
}

// leadingData finds the data that a line starts with, after its indentation or,
// if the line before had one of grep's prefixes, after its own.
func leadingData(line []byte, prefixed bool) (start, end int) {
	if prefixed {
		start = bytes.LastIndexByte(line[:lineLength(line)], ':') + 1
	}
	for start < len(line) && (line[start] == ' ' || line[start] == '\t') {
		start++
	}
	return start, afterPadding(line, afterBase64(line, start))
}

func afterBase64(text []byte, at int) int {
	for at < len(text) && isBase64(text[at]) {
		at++
	}
	return at
}

func afterPadding(text []byte, at int) int {
	for limit := min(at+2, len(text)); at < limit && text[at] == '='; {
		at++
	}
	return at
}

// lineLength stops at any line end, since what follows one may not have come yet.
func lineLength(line []byte) int {
	if end := bytes.IndexAny(line, lineEnds); end >= 0 {
		return end
	}
	return len(line)
}

func (u *unwrapper) add(at int, line []byte, start, end int) {
	u.pieces = append(u.pieces, piece{at, at + start, len(u.joined)})
	u.joined = append(u.joined, line[start:end]...)
}

// find reports the forms that run from one piece into another.
func (u *unwrapper) find(forms formFinder, found func(span, *form)) {
	forms(u.joined, func(start int, f *form) {
		joined := f.span(u.joined, start)
		firstPiece, first := u.pieceAt(joined.start)
		if lastPiece, last := u.pieceAt(joined.end - 1); lastPiece != firstPiece {
			found(span{first, last + 1}, f)
		}
	})
}

// pieceAt returns the piece with a place in joined, and that place in the text.
func (u *unwrapper) pieceAt(inJoined int) (piece, int) {
	after, _ := slices.BinarySearchFunc(u.pieces, inJoined+1, func(p piece, at int) int { return p.inJoined - at })
	p := u.pieces[after-1]
	return p, p.inText + inJoined - p.inJoined
}
