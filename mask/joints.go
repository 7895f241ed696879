package mask

import "bytes"

// joints are what a line break becomes in echo $(base64 f), in JSON, and in JSON inside JSON.
var joints = []string{" ", `\n`, `\r\n`, `\\n`, `\\r\\n`}

// scanJoints finds the forms in full-width lines that were joined into one line. It reads text from an index on.
func (u *unwrapper) scanJoints(forms formFinder, text []byte, from int, found func(span, *form)) {
	const window = 1 << 10
	for at := nextRun(text, from); at < len(text); at = nextRun(text, at) {
		ahead, _, _ := bytes.Cut(text[at:min(len(text), at+window)], []byte(" "))
		ahead, _, _ = bytes.Cut(ahead, []byte(`\`))
		if len(ahead) == window {
			at += window - minWidth
			continue
		}
		if at += len(ahead); jointSize(text, at) == 0 {
			continue
		}
		for at > from && isBase64(text[at-1]) {
			at--
		}
		at = u.joinRuns(text, at)
		u.find(forms, found)
	}
}

// joinRuns gathers the run of base64 at start, and each that a joint ties to it. It returns the end of the last.
func (u *unwrapper) joinRuns(text []byte, start int) int {
	u.joined, u.pieces = u.joined[:0], u.pieces[:0]
	for {
		end := afterBase64(text, start)
		size := jointSize(text, end)
		if size == 0 {
			u.add(0, text, start, afterPadding(text, end))
			return end
		}
		u.add(0, text, start, end)
		start = end + size
	}
}

// jointSize measures the joint at an index. It is 0 unless a full width of base64 comes before it, and more after it.
func jointSize(text []byte, at int) int {
	for _, joint := range joints {
		if next := at + len(joint); at >= minWidth && next < len(text) && bytes.HasPrefix(text[at:], []byte(joint)) &&
			isBase64(text[next]) && afterBase64(text, at-minWidth) == at {
			return len(joint)
		}
	}
	return 0
}
