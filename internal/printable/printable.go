// Package printable keeps other people's text from acting on a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns text as one line, with Go escapes in place of control
// characters, invisible formatting and invalid UTF-8.
func Line(text string) string { return escape(text, strconv.IsGraphic, "", "") }

// Command is Line for a command that someone is to judge. Its escapes are in
// ‹›, so that a newline cannot pass for a typed \n; and so are odd spaces.
func Command(text string) string { return escape(text, strconv.IsPrint, "‹", "›") }

// Script is Command for each line of a script, with a bar before it, so that no line can pass for cofre's own.
func Script(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, "| "+Command(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
	return lines
}

func escape(text string, plain func(rune) bool, before, after string) string {
	var line strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; plain(r) && utf8.ValidString(char) {
			line.WriteString(char)
		} else {
			line.WriteString(before + strings.Trim(strconv.Quote(char), `"`) + after)
		}
		text = text[size:]
	}
	return line.String()
}

// ShellWord quotes text for a command that someone may paste into a shell.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./@:"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Quoted lists names, each in quotes.
func Quoted(names []string) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = strconv.Quote(name)
	}
	return strings.Join(words, ", ")
}
