package recognize

import "slices"

// A function takes a password by its position.
type function struct {
	name     string // or how it ends, with the parenthesis
	argument int    // from 0
}

var functions = []function{
	{"sqli(", 2}, {"sqli_connect(", 2}, {"sql_connect(", 2}, {"PDO(", 2}, {"PDO->__construct(", 2}, {"uelize(", 2},
	{"ftp_login(", 2}, {"superuser(", 2}, {".login(", 1}, {"sicAuth(", 1},
	{"jwt.sign(", 1}, {"jwt.verify(", 1}, {"jwt.encode(", 1}, {"jwt.decode(", 1},
}

var inExpression = allBut(lineEnds + `"',()[]{}`)

func (f function) read(s *Scanner, at int) int {
	return s.positional(at+len(f.name), f.argument)
}

// positional reads one of the arguments that start at at, if it is a string.
func (s *Scanner) positional(at, argument int) int {
	text, nested := upTo(s.text, at+maxCommand), 0
	for {
		at = blank.skip(text, at)
		if q := quoteAt(text, at); q.size > 0 {
			v := q.value(text, at)
			if argument == 0 {
				if oneOf(peek(text, blank.skip(text, afterQuote(text, v.end))), ",)") {
					s.consider(password, v)
				}
				return v.end
			}
			at = afterQuote(text, v.end)
		}
		at = inExpression.skip(text, at)
		switch c := peek(text, at); {
		case argument == 0, lineEnd[c]:
			return at
		case c == '"', c == '\'':
			continue
		case oneOf(c, "([{"):
			nested++
		case c != ',':
			if nested--; nested < 0 {
				return at
			}
		case nested == 0:
			argument--
		}
		at++
	}
}

var (
	// lookups read a variable of the environment.
	lookups = []string{"process.env", "ENV[", "ENV.fetch(", "<%= ENV[", "<%= ENV.fetch(", "getenv(", "$_ENV[", "os.getenv(", "os.environ.get(", "config(", "env(", "env.str("}
	// defaults come between a lookup and what it gives if the variable is not set.
	defaults = []string{" || ", " ?? ", " ?: ", " or ", " { ", ", default=", ", "}
	// hashers take a password in clear.
	hashers = []string{"MD5(", "md5(", "SHA1(", "sha1(", "SHA2(", "crypt(", "bcrypt(", "Hash::make(", "password_hash(", "make_password("}

	opensExpression = initials(slices.Concat(lookups, hashers))
	inLookup        = chars(alphanumerics + `_."'[])`)
)

func initials(words []string) *charset {
	var set charset
	for _, word := range words {
		set[word[0]] = true
	}
	return &set
}

// after returns the end of the first of words that stands at at, or 0.
func after(text []byte, at int, words []string) int {
	c := peek(text, at)
	for _, word := range words {
		if word[0] == c && has(text, at, word) {
			return at + len(word)
		}
	}
	return 0
}

// innerValue reads the secret within an expression: the default of a variable,
// or what is being hashed.
func innerValue(text []byte, at int) (v value, ok bool) {
	literal := 0
	if start := afterQuote(text, at); has(text, start, "${") {
		if end := identifier.skip(upTo(text, start+maxName), start+2); has(text, end, ":-") {
			v = value{start: end + 2, end: inBraces.skip(upTo(text, end+maxPrefix), end), firm: true, variable: true}
			return v, peek(text, v.end) == '}' && peek(text, v.start) != '$'
		}
	}
	if end := after(text, at, lookups); end > 0 {
		literal = after(text, inLookup.skip(upTo(text, end+maxName), end), defaults)
	}
	variable := literal > 0
	if !variable {
		literal = after(text, at, hashers)
	}
	if literal == 0 {
		return v, false
	}
	q := quoteAt(text, literal)
	if q.size == 0 {
		return v, false
	}
	v = q.value(text, literal)
	v.variable = variable
	return v, true
}

// endsAsPassword tells k9(Lm2!vQz, which stands at at, from the start of a call.
func endsAsPassword(text []byte, at int) bool {
	end := inArgument.skip(upTo(text, at+maxName), at)
	word := text[at:end]
	return lineEnd[peek(text, end)] && !oneOf(text[end-1], "()[]{},;:") && containsAny(word, digit) && !containsAny(word, ofMember)
}

var ofMember = chars(".,")

const identified = "identified"

// identified reads SQL's IDENTIFIED BY 'x' and IDENTIFIED WITH plugin BY 'x'.
func (s *Scanner) identified(at int) int {
	text := s.text
	at = afterSQLBlank(text, at+len(identified))
	if hasFold(text, at, "with") {
		at = afterSQLBlank(text, inPlugin.skip(upTo(text, at+maxName), afterSQLBlank(text, at+len("with"))))
	}
	if !hasFold(text, at, "by") && !hasFold(text, at, "as") {
		return at
	}
	// In English, things are identified by "words" too.
	capitals := upper[text[at]]
	v := argument(text, afterSQLBlank(text, at+len("by")))
	if v.quoted && (capitals || peek(text, v.start-1) == '\'') {
		v.firm = capitals || peek(text, afterQuote(text, v.end)) == ';'
		s.consider(password, v)
	}
	return v.end
}

var inPlugin = chars(alphanumerics + "_" + quotes)

// afterSQLBlank skips blanks, also as .mysql_history writes them.
func afterSQLBlank(text []byte, at int) int {
	if has(text, at, `\040`) {
		return at + len(`\040`)
	}
	return blank.skip(text, at)
}
