package mask

import (
	"bytes"
	"slices"
)

const (
	escapeByte = 0x1b
	// maxGap is the most bytes of escape sequences in a row that are read through. It bounds what a line holds back.
	maxGap = 256
)

// A plainView is a stream as a terminal would show it: without its escape sequences.
type plainView struct {
	search
	gaps    []gap
	pending []byte // the start of a sequence
	run     int    // bytes of sequences since the last text
}

// A gap is where sequences were taken out. From there on, the stream's offsets are greater than the view's by shift.
type gap struct{ at, shift int64 }

// take adds the next bytes of the stream.
func (v *plainView) take(chunk []byte, final bool) {
	if len(v.pending) > 0 {
		chunk, v.pending = append(v.pending, chunk...), nil
	}
	for len(chunk) > 0 {
		size := 0
		if chunk[0] == escapeByte {
			room := maxGap - v.run
			var open bool
			if size, open = sequenceSize(chunk[:min(len(chunk), room)]); open && !final && len(chunk) < room {
				v.pending = bytes.Clone(chunk)
				return
			}
		}
		if size > 0 {
			v.skip(size)
		} else {
			if size = 1 + bytes.IndexByte(chunk[1:], escapeByte); size == 0 {
				size = len(chunk)
			}
			v.append(chunk[:size])
			v.run = 0
		}
		chunk = chunk[size:]
	}
}

func (v *plainView) skip(size int) {
	if v.run == 0 {
		at := v.base + int64(len(v.buffer))
		v.gaps = append(v.gaps, gap{at, v.shiftBefore(at)})
	}
	v.gaps[len(v.gaps)-1].shift += int64(size)
	v.run += size
}

// shiftBefore sums the gaps that lie before an offset of the view.
func (v *plainView) shiftBefore(at int64) int64 {
	if n := v.gapsBefore(at); n > 0 {
		return v.gaps[n-1].shift
	}
	return 0
}

func (v *plainView) gapsBefore(at int64) int {
	n, _ := slices.BinarySearchFunc(v.gaps, at, func(g gap, at int64) int { return int(g.at - at) })
	return n
}

// inStream places a span of the view in a buffer that starts at offset base of the stream.
// The sequences at its two ends stay outside it.
func (v *plainView) inStream(s span, base int64) span {
	start, end := v.base+int64(s.start), v.base+int64(s.end)
	return span{int(start + v.shiftBefore(start+1) - base), int(end + v.shiftBefore(end) - base)}
}

func (v *plainView) compact() {
	if v.search.compact(v.limit) > 0 {
		v.gaps = slices.Delete(v.gaps, 0, max(0, v.gapsBefore(v.base)-1))
	}
}

// sequenceSize measures the ECMA-48 sequence that text starts with. It is 0 if
// there is none, and open if more text could make one.
func sequenceSize(text []byte) (size int, open bool) {
	if len(text) < 2 {
		return 0, true
	}
	at, lowestFinal := 1, byte('0')
	skip := func(low, high byte) {
		for at < len(text) && low <= text[at] && text[at] <= high {
			at++
		}
	}
	switch text[1] {
	case ']':
		return commandSize(text)
	case '[':
		at, lowestFinal = 2, '@'
		skip('0', '?')
	}
	if skip(' ', '/'); at == len(text) {
		return 0, true
	}
	if lowestFinal <= text[at] && text[at] <= '~' {
		return at + 1, false
	}
	return 0, false
}

// commandSize measures a title or a link. One with @ or = may hold a credential, so it stays text.
func commandSize(text []byte) (size int, open bool) {
	for at := 2; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\a':
			return at + 1, false
		case c == escapeByte && at+1 == len(text):
		case c == escapeByte && text[at+1] == '\\':
			return at + 2, false
		case c < ' ', c == '@', c == '=':
			return 0, false
		}
	}
	return 0, true
}
