package recognize

import (
	"bytes"
	"unicode/utf8"
)

// A translation file gives the name "password" a value too, in any language.
// No dictionary tells such a value from a weak password, but its spelling and
// the lines above it do.

var (
	inPhrase = chars(lowers + uppers + blanks + `-'\:.,?!()/`).andNonASCII()
	endsPair = chars(blanks + quotes + `,;)`)
	nonASCII = chars("").andNonASCII()
)

// isLanguage tells whether a value is text for people to read.
func (s *Scanner) isLanguage(v value, sh shape) bool {
	text := s.text[v.start:v.end]
	foreign := containsAny(upTo(text, maxName), nonASCII)
	switch {
	case sh.has(blankClass) && sh.size >= 32 && sh.only(letterClasses|digitClass|blankClass):
		return foreign || sh.has(upperClass) || s.amongPhrases(v.start)
	case sh.has(blankClass) && (foreign || sh.breaks*8 < sh.size):
		// A passphrase has small letters only, or ends in a number.
		passphrase := !foreign && (!sh.has(upperClass) && !oneOf(text[len(text)-1], ".:?!") || digit[text[len(text)-1]] && sh.count(blankClass) < 4)
		return !passphrase || s.amongPhrases(v.start)
	case sh.has(blankClass):
		return false
	case foreign:
		return !sh.has(digitClass) || utf8.RuneCount(text)*3 < len(text)*2
	case !inPhrase.all(text) || sh.breaks > 1, sh.breaks == 1 && sh.only(letterClasses) && sh.count(upperClass) >= 4 && sh.count(upperClass)*2 >= sh.size:
		return false
	case upper[text[0]] && sh.has(lowerClass):
		return !s.afterAccount(v.start) && (text[len(text)-1] != '!' || s.amongPhrases(v.start))
	}
	return s.amongPhrases(v.start)
}

// lineAbove returns the line before the one that has at, and where it starts.
func lineAbove(text []byte, at int) (line []byte, start int) {
	end := lineEnd.back(text, inLine.back(text, at, Behind), 4)
	start = inLine.back(text, end, Behind)
	return text[start:end], start
}

// pairValue returns what a line such as name = "value" gives to its name.
func pairValue(line []byte) []byte {
	content, _ := margin(line, 0)
	line = line[content:]
	operator := bytes.IndexAny(line, "=:")
	if operator < 0 {
		return nil
	}
	line = bytes.TrimLeft(line[operator:], `=:> "'`+"\t")
	return line[:endsPair.back(line, len(line), len(line))]
}

// amongPhrases tells whether some of the lines above give phrases to their names.
func (s *Scanner) amongPhrases(at int) bool {
	const lines = 6
	phrases, from := 0, at
	for range lines {
		var line []byte
		line, at = lineAbove(s.text, at)
		text := upTo(pairValue(line), maxName)
		sh := shapeOf(text)
		if containsAny(text, nonASCII) || sh.has(blankClass) && sh.count(lowerClass)*2 > sh.size && letter[text[0]] {
			phrases++
		}
	}
	return phrases >= 4 || phrases >= 2 && !s.afterAccount(from)
}

// afterAccount tells whether the line above names a user, as settings do.
func (s *Scanner) afterAccount(at int) bool {
	line, _ := lineAbove(s.text, at)
	user := pairValue(line)
	return len(user) > 0 && inAccount.all(user) && (bytes.Contains(line, []byte("ser")) || bytes.Contains(line, []byte("login")))
}

var inAccount = chars(lowers + digits + "_-.@")
