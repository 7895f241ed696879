package recognize

const maxName = 80

var (
	inName    = chars(alphanumerics + "_-.").andNonASCII()
	endsLabel = chars(lineEnds + `"'\,`)
	// inGap is what lies between a word and the name or the value that it introduces.
	inGap = chars(blanks + `"'\:=$`)
)

// A name is an identifier that has a stem in it.
type name struct {
	start, end int
	meaning         // of the name as a whole
	capitals   bool // as the environment has them
}

// A label is a name that is itself a value, as in "name: DB_PASSWORD". It waits
// for the "value" that goes with it.
type label struct {
	name
	end int64 // in the stream
}

// named reads the name that has a stem at at, and the value that it is given.
func (s *Scanner) named(at int) int {
	text := s.text
	if text[at] == '_' {
		at++
	}
	end := inName.skip(upTo(text, at+maxName), at)
	a, assigned := assignmentAfter(text, end)
	if (!assigned || a.operator == comma) && endsLabel[peek(text, end)] &&
		s.table.words.is(s.introducer(inName.back(text, at, maxName)), labels) {
		s.label = label{s.readName(at, end), s.offset(end)}
		return end
	}
	if c := peek(text, end); lineEnd[c] || c == '\t' || a.operator == cell || c == ' ' && !letter[peek(text, end+1)] && !assigned {
		s.heading(at, end)
	}
	if lineEnd[peek(text, a.value)] || has(text, end, fileHeadingEnd) {
		s.awaitValue(at, end, a)
		return end
	}
	if !assigned {
		return end
	}
	if n := s.readName(at, end); n.grade != public {
		return s.assigned(n, a)
	}
	return end
}

// readName grades a name by its words, from its first stem on.
func (s *Scanner) readName(stem, end int) name {
	text, words := s.text[:end], &s.table.words
	n := name{start: inName.back(text, stem, maxName), end: end, capitals: upper[text[stem]] && upper[peek(text, stem+1)]}
	var before meaning
	if stem > n.start {
		before = words.lookup(wordBefore(text, stem))
	}
	for at := stem; at < end; {
		if !letter[text[at]] {
			at++
			continue
		}
		next := wordEnd(text, at)
		word := words.lookup(text[at:next])
		switch {
		case word.grade != public && (before.role&denies != 0 || before.role&sorts != 0 && word.grade < secret):
			n.meaning = meaning{}
		case word.grade != public:
			n.meaning = meaning{max(n.grade, word.grade), word.role}
			if before.role&confirms != 0 {
				n.grade = max(n.grade, secret)
			}
		case word.role&describes != 0:
			n.meaning = meaning{}
		case word.role&confirms != 0 && n.role&leads != 0:
			n.grade = max(n.grade, secret)
		case word.role&qualifies == 0 && n.role&leads == 0:
			if n.grade == password && n.capitals {
				n.grade = secret
			} else {
				n.grade = min(n.grade, anyToken)
			}
		}
		before, at = word, next
	}
	if n.grade == anyKey && n.capitals {
		n.grade = anyToken
	}
	return n
}

// introducer returns the word before at, as "export" or "name" may be.
func (s *Scanner) introducer(at int) []byte {
	const longest = 16
	end := inGap.back(s.text, at, longest)
	return s.text[identifier.back(s.text, end, longest):end]
}

// valueAnchor lacks its first letter, or every "invalid" in a log would slow the search.
const valueAnchor = "alue"

// labelled reads a "value" that has a label on its own line or the one before.
func (s *Scanner) labelled(at int) int {
	text, end := s.text, at+len(valueAnchor)
	if s.label.grade == public || peek(text, at-1)|0x20 != 'v' || s.offset(at)-s.label.end > maxPrefix {
		return end
	}
	n, labelEnd := s.label.name, int(s.label.end-s.origin)
	s.label = label{}
	_, secondEnd := nextLine(upTo(text, at), inLine.skip(upTo(text, at), labelEnd))
	a, assigned := assignmentAfter(text, end)
	if !assigned || secondEnd < at || a.operator == space {
		return end
	}
	n.start, n.end = inName.back(text, at, maxName), end
	return s.assigned(n, a)
}
