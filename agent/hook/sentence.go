package hook

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cofre/mask/mark"
)

const (
	// reach is how many words after "password" its value may come, as in "the password for the root user is X".
	reach       = 9
	minLength   = 6
	minToken    = 16
	punctuation = ".,;:?()\"'`“”‘’"
)

var (
	passwordNames = []string{
		"password", "passwd", "passphrase", "pwd", "pw", "senha", "palavra-passe", "creds", "credentials", "credenciais",
	}
	tokenNames = []string{"token", "key", "chave", "secret", "segredo"}
	// After a verb comes the value; after a hint, anything may.
	verbs = []string{"is", "it's", "é", "eh", "=", "->"}
	hints = []string{"to", "para", "pra", "e", "-"}
)

// inSentence returns the start of the first line that states a secret, or -1.
func inSentence(prompt string) int {
	var at, shortest int
	var recent [4]string // this word, and the three before it
	distance := reach    // in words, from the last name
	for line := range strings.Lines(prompt) {
		for word := range strings.FieldsSeq(line) {
			copy(recent[1:], recent[:])
			recent[0] = word
			previous, bare := strings.ToLower(recent[1]), strings.ToLower(strings.Trim(word, punctuation))
			stated := distance == 0 || slices.Contains(verbs, previous) || strings.HasSuffix(previous, ":")
			switch {
			case distance < reach && len(bare) >= shortest && (stated || slices.Contains(hints, previous)) &&
				isPassword(word, stated, distance == 0),
				previous == "/" && isPassword(word, false, false) && isMixed(word), // user / password
				isAssignment(word):
				return at
			case slices.Contains(passwordNames, bare), word == "pass:":
				if previous == "the" && recent[2] == "as" && isPassword(recent[3], false, false) ||
					previous == "como" && isPassword(recent[2], false, false) {
					return at
				}
				distance, shortest = -1, minLength
			case slices.Contains(tokenNames, bare) && (distance >= reach || shortest == minToken):
				distance, shortest = -1, minToken
			}
			distance++
			if strings.HasSuffix(word, ".") || strings.HasSuffix(word, "?") || bare == "field" || bare == "campo" {
				distance = reach
			}
		}
		at += len(line)
	}
	return -1
}

// isAssignment is for one amid a sentence, which the recognisers take for prose.
func isAssignment(word string) bool {
	name, value, _ := strings.Cut(word, "=")
	isSecret := func(end string) bool { return strings.HasSuffix(name, end) }
	return slices.ContainsFunc([]string{"PASSWORD", "_PASS", "SENHA", "SECRET", "TOKEN", "API_KEY"}, isSecret) &&
		isPassword(value, true, true)
}

func isMixed(word string) bool {
	return strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) &&
		strings.ContainsFunc(word, unicode.IsDigit)
}

var (
	// neverPassword is what no password looks like: paths, variables, stars, algorithms, dates and measures.
	neverPassword = anyOf(`^[/~<{\[]|^\./|^\$[{(]|://|\*\*|^-+\pL`,
		`^(sha|aes|md|argon|pbkdf|utf|base|ed|rsa|oauth|ntlm|scram|ipv|iso|rfc|cve|php|python|mysql|v)(-sha)?-?\d[\d.-]*(\pL{0,4}|-\pL+)$`,
		`^\d+([-+./:x]\d*)+\pL?$|^\d+-?(char|bit|digit|day|caract|d[ií]gito|dia)`)
	// seldomPassword is what variables, hosts, files and code look like.
	seldomPassword = anyOf(`^[$%*#]|^\pL[\pL-]{0,14}[-_]\d{1,2}$|\w@[\w-]+\.\pL|\w\.\pL{2,5}(:\d+)?$|[\[=]|\w_\w+_\w`)
	commit         = anyOf(`^([0-9a-f]{7,12}|[0-9a-f]{40})$`)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

// isPassword tells a password from the names, versions and code that talk about one is full of.
// The less the sentence says that it is one, the more it must look like one.
func isPassword(word string, stated, adjacent bool) bool {
	isCall := strings.LastIndexByte(word, '(') > 0 && strings.Contains(word, ")")
	word = strings.Trim(word, punctuation)
	symbol := strings.ContainsAny(strings.TrimRight(word, "!"), "!@#$%&*+")
	switch {
	case len(word) < minLength, isCall, !strings.ContainsFunc(word, unicode.IsDigit) && !symbol,
		mark.In([]byte(word)), neverPassword.MatchString(word):
		return false
	case stated && isMixed(word):
		return true
	case !stated && !symbol && !isMixed(word),
		!adjacent && commit.MatchString(word) && strings.ContainsAny(word[len(word)/2:], "abcdef"):
		return false
	}
	return !seldomPassword.MatchString(word)
}
