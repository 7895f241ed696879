package recognize

// An operator joins a name to its value.
type operator uint8

const (
	none       operator = iota
	equals              // NAME=value
	assigns             // name = value, name => value, name := value
	colon               // name: value
	comma               // define('NAME', 'value')
	call                // PASSWORD('value')
	element             // <name>value</name>
	fallback            // ${NAME:-value}
	space               // name value
	cell                // name | value
	leader              // name ..... value
	compares            // name == "value"
	serialized          // "name";s:5:"value"
	owned               // password for root: value
)

// An assignment is what follows a name, up to where the value starts.
type assignment struct {
	operator   operator
	quotedName bool
	value      int
}

// assignmentAfter reads the operator after a name that ends at end. It goes by
// syntax alone and is cheap, as it is what dismisses most lines of a log.
func assignmentAfter(text []byte, end int) (a assignment, ok bool) {
	if q := quoteAt(text, end); q.size > 0 {
		a.quotedName, end = true, end+q.size
	}
	if peek(text, end) == ']' {
		end++
	}
	at := blank.skip(text, end)
	size := 1
	switch c, next := peek(text, at), peek(text, at+1); {
	case c == '=' && next == '>', c == ':' && next == '=', c == '?' && next == '=':
		a.operator, size = assigns, 2
	case c == '=' && next != '=' && at == end:
		a.operator = equals
	case c == '=' && next != '=':
		a.operator = assigns
	case c == ':' && next == '-' && at == end:
		a.operator, size = fallback, 2
	case c == ':' && next != ':':
		a.operator = colon
	case c == ',' && a.quotedName:
		a.operator = comma
	case c == '(' && at == end && !a.quotedName:
		a.operator = call
	case c == '>' && at == end:
		a.operator = element
	case next == '=' && (c == '=' || c == '!'):
		if a.operator, size = compares, 2; peek(text, at+2) == '=' {
			size++
		}
	case c == ';' && a.quotedName && has(text, at, ";s:") && has(text, digit.skip(text, at+len(";s:")), ":"):
		a.operator, size = serialized, digit.skip(text, at+len(";s:"))+1-at
	case at == end || lineEnd[c]:
		a.value = at
		return a, false
	case opensOwnership[c] && ownerEnd(text, at) > 0:
		a.operator, size = owned, ownerEnd(text, at)-at
	case c == '|' && barAt(text, at) > 0, c == boxBar[0] && barAt(text, at) > 0:
		a.operator, size = cell, barAt(text, at)
	case c == '.' && next == '.':
		a.operator, size = leader, dots.skip(text, at)-at
	default:
		a.operator, a.value = space, at
		return a, standsAlone(text, end, at)
	}
	a.value = blank.skip(text, at+size)
	if a.operator == equals && a.value > at+size {
		a.operator = assigns
	}
	return a, true
}

var (
	dots    = chars(".")
	inOwner = allBut(lineEnds + blanks + ":")
	// ownerships say whose a password is.
	ownerships     = []string{"for ", "FOR ", "do ", "da ", "de ", "del ", "is generated for "}
	opensOwnership = initials(ownerships)
)

// ownerEnd returns the end of "for root:" or of SQL's "FOR root =", or 0.
func ownerEnd(text []byte, at int) int {
	if at = after(text, at, ownerships); at == 0 {
		return 0
	}
	switch end := inOwner.skip(upTo(text, at+maxName), at); {
	case has(text, end, ": "):
		return end + len(":")
	case has(text, end, " = '"):
		return end + len(" =")
	}
	return 0
}

// standsAlone tells whether the word at at, after a name that ends at end, may
// be the name's value and not just the next word of a sentence.
func standsAlone(text []byte, end, at int) bool {
	next := letter.skip(text, at)
	if peek(text, next) != ' ' || endsLine(text, next) {
		return !hasFold(text, at, "value=")
	}
	return has(text, at, debconfType) || isFlag(text, inName.back(text, end, maxName))
}

// debconfType comes between a question of debconf's and its secret answer.
const debconfType = "password "

func isFlag(text []byte, at int) bool { return peek(text, at) == '-' && peek(text, at+1) == '-' }

// shortestRunTogether is longer than most single words.
const shortestRunTogether = 12

// assigned reads the value that a gives to n.
func (s *Scanner) assigned(n name, a assignment) int {
	text := s.text
	if a.operator == colon && peek(text, n.start-1) == '/' && alphanumeric[peek(text, n.start-2)] {
		return s.fileContent(n, a.value)
	}
	if a.operator == colon && n.grade >= secret && isBlockHeader(text, a.value) {
		return s.blockScalar(n, a.value)
	}
	if n.role&jar != 0 && a.operator != space {
		if end := s.cookies(a.value); end > a.value {
			return end
		}
	}
	if n.grade < secret && peek(text, a.value) == '(' && has(text, n.start, "auth=(") {
		return s.positional(a.value+1, 1) // a user and a password
	}
	if n.grade < secret && has(text, n.start-1, "?auth=") {
		n.grade = secret // of Redis, in PHP's session.save_path
	}
	v, ok := s.valueOf(n, a)
	if !ok {
		return max(n.end, v.end)
	}
	if n.grade < password {
		v = s.withoutScheme(v)
	}
	if n.grade == anyKey && a.operator == assigns && a.quotedName {
		n.grade = anyToken // in PHP's arrays of settings, keys are in hex too
	}
	v.variable = v.variable || n.capitals && a.operator != assigns && a.operator != compares
	if n.capitals && v.quoted && v.firm && v.end-v.start >= shortestRunTogether && lower.all(text[v.start:v.end]) {
		v.variable = true // a setting of Python's, and no constant that repeats a name
	}
	s.consider(n.grade, v)
	if v.quoted {
		return v.start // if the string is no secret, it may hold one
	}
	return v.end
}

// fileContent reads what grep -r prints of a file that holds a secret alone.
func (s *Scanner) fileContent(n name, at int) int {
	text := s.text
	if at > n.end+1 {
		return n.end
	}
	if has(text, at, "1:") {
		at += len("1:")
	}
	v := value{start: at, end: inOwner.skip(upTo(text, at+maxPrefix), at)}
	if lineEnd[peek(text, v.end)] && !s.hasField(v) {
		s.consider(n.grade, v)
	}
	return n.end
}
