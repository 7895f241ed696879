package recognize

import "strings"

const (
	digits        = "0123456789"
	lowers        = "abcdefghijklmnopqrstuvwxyz"
	uppers        = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumerics = digits + lowers + uppers
	lineEnds      = "\n\r\x00"
	blanks        = " \t"
	quotes        = "\"'`"
)

var (
	digit        = chars(digits)
	lower        = chars(lowers).andNonASCII()
	upper        = chars(uppers)
	letter       = chars(lowers + uppers).andNonASCII()
	alphanumeric = chars(alphanumerics)
	identifier   = chars(alphanumerics + "_")
	hexadecimal  = chars(digits + "abcdefABCDEF")
	base64Char   = chars(alphanumerics + "+/=")
	urlSafe      = chars(alphanumerics + "_-")
	blank        = chars(blanks)
	spaces       = chars(" ")
	lineEnd      = chars(lineEnds)
	inLine       = allBut(lineEnds)
	inWord       = allBut(lineEnds + blanks)
)

// A charset is a set of bytes.
type charset [256]bool

func chars(members string) *charset {
	var set charset
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

func allBut(members string) *charset {
	set := chars(members)
	for c := range set {
		set[c] = !set[c]
	}
	return set
}

func (set *charset) andNonASCII() *charset {
	for c := 0x80; c < len(set); c++ {
		set[c] = true
	}
	return set
}

// skip returns the end of the run of members that starts at at.
func (set *charset) skip(text []byte, at int) int {
	for uint(at) < uint(len(text)) && set[text[at]] {
		at++
	}
	return at
}

// back returns the start of the run of at most limit members that ends at at.
func (set *charset) back(text []byte, at, limit int) int {
	for stop := max(0, at-limit); at > stop && set[text[at-1]]; {
		at--
	}
	return at
}

func (set *charset) all(text []byte) bool { return set.skip(text, 0) == len(text) }

// peek returns the byte at an index. Outside the text that is NUL, a line end.
func peek(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

// has tells whether s stands at an index.
func has(text []byte, at int, s string) bool {
	return at >= 0 && at+len(s) <= len(text) && string(text[at:at+len(s)]) == s
}

// hasFold is has for a lower-case s, whatever the case of the text.
func hasFold(text []byte, at int, s string) bool {
	for i := range len(s) {
		if c := peek(text, at+i); c != s[i] && (!upper[c] || c|0x20 != s[i]) {
			return false
		}
	}
	return true
}

func oneOf(c byte, members string) bool { return strings.IndexByte(members, c) >= 0 }

// upTo cuts text short, for a rule that has no need to see all of it.
func upTo(text []byte, end int) []byte { return text[:min(len(text), end)] }
