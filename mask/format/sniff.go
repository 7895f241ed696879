package format

import "bytes"

// A Sniffer decides whether a stream is text or data, while it passes text on
// line by line. Data may start at any line of the stream's first HeadSize
// bytes, since a login script may print first. The decision does not depend on
// how the stream is cut.
type Sniffer struct {
	held   []byte // a line that is not decided yet
	passed int
}

// Add takes the next bytes, or with final the end of the stream. It returns
// the text that may go on. Once the format is not Text, rest is where the data
// starts, and Add must not be called again.
func (s *Sniffer) Add(p []byte, final bool) (text []byte, f Format, rest []byte) {
	if len(s.held) > 0 {
		p, s.held = append(s.held, p...), nil
	}
	at := 0
	for at < len(p) && s.passed < HeadSize {
		size, f := firstLine(p[at:], s.passed == 0, final)
		if f != Text {
			return p[:at], f, p[at:]
		}
		if size == 0 {
			s.held = bytes.Clone(p[at:])
			return p[:at], Text, nil
		}
		at, s.passed = at+size, s.passed+size
	}
	return p, Text, nil
}

// firstLine returns the size and format of the first line of p. The size is 0 if it takes more bytes to tell.
func firstLine(p []byte, atStart, final bool) (size int, _ Format) {
	p = p[:min(len(p), HeadSize)]
	final = final || len(p) == HeadSize
	size = bytes.IndexAny(p, "\n\r") + 1
	evidence := size
	switch {
	case size == 0:
	case string(p[:size]) == "--\n": // pg_dump names itself on the next line
		if evidence = bytes.IndexByte(p[size:], '\n') + 1; evidence > 0 {
			evidence += size
		}
	case bytes.IndexByte(p[:size], 0) >= 0:
		evidence = max(size, tarHead)
	case atStart && size > shortestEncoded && bytes.Contains(p[:size], []byte("AAAAAAAA")): // the base64 of NULs, as after a name in a tar
		evidence = max(size, 2*tarHead)
	}
	if evidence == 0 || evidence > len(p) {
		if !final {
			return 0, Text
		}
		size, evidence = len(p), len(p)
	}
	if atStart {
		return size, Of(p[:evidence])
	}
	return size, ByHeader(p[:evidence])
}
