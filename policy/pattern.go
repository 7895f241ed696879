package policy

import (
	"errors"
	"fmt"
	"strings"

	"cofre/policy/shell"
)

// A Pattern is one program and its words, such as `systemctl restart nginx` or
// `wp plugin *`. Spaces part the words, and '…' or "…" keep them together.
// In a word, * is any text and ? any one character, in quotes too. A last lone *
// is any further words, or none. Outside quotes a pattern holds none of
// ; | & < > ( ) $ ` \, and it does not start with an assignment: write
// `env NAME=value program`.
//
// An allow pattern is strict:
//   - It matches all the words of a program, in order, and each must be known
//     before the command runs: no glob, substitution or unknown variable, not
//     even for a last *. A leading ~ matches a ~ in the pattern, or a last *.
//   - A bare name also matches that name in a system bin folder. Any other
//     path must be in the pattern.
//   - A wildcard never matches a word with a .. in its path. A word that starts
//     with a wildcard does not match a flag, though a last lone * does.
//   - It does not match a program that has variables set for it, and it does not
//     cover the redirections and substitutions around the program.
//   - It matches through wrappers that themselves only read, so
//     `systemctl restart nginx` holds under sudo, timeout or docker exec. If it
//     names a wrapper, it covers all that the wrapper runs.
//
// A deny or ask pattern is generous, and wins over any allow pattern:
//   - It matches a program by its base name, inside any known wrapper. It may
//     name one: `sudo`, or `sudo rm`, which also catches `sudo sh -c 'rm x'`.
//   - Its other words must come in order, with anything between and after them.
//     Its flags may come anywhere, and -rf also catches -f -r and -vfr.
//   - Paths are compared cleaned, a word with no / also matches a base name,
//     and nginx also matches nginx.service.
//   - A word that is not known until the command runs matches what it could be.
//   - In a line that does not parse, it may start at any word.
type Pattern struct {
	text  string
	words []string // never empty
}

// String returns the pattern as the owner wrote it.
func (p Pattern) String() string { return p.text }

// ParsePatterns reads the patterns of the allow, ask or deny list.
func ParsePatterns(list Verdict, texts []string) ([]Pattern, error) {
	patterns := make([]Pattern, len(texts))
	for i, text := range texts {
		words, err := splitPattern(text)
		if err != nil {
			return nil, fmt.Errorf("the %s pattern %s %w", list, shell.Quote(text), err)
		}
		patterns[i] = Pattern{text, words}
	}
	return patterns, nil
}

func splitPattern(text string) ([]string, error) {
	var words []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeft(text, " \t") {
		word := ""
		for text != "" && text[0] != ' ' && text[0] != '\t' {
			end := strings.IndexAny(text, " \t'\";|&<>()$`\\\n")
			switch {
			case end < 0:
				word, text = word+text, ""
			case end > 0:
				word, text = word+text[:end], text[end:]
			case text[0] == '\'' || text[0] == '"':
				quoted, rest, closed := strings.Cut(text[1:], text[:1])
				if !closed {
					return nil, errors.New("has an unclosed quote")
				}
				word, text = word+quoted, rest
			default:
				return nil, fmt.Errorf("holds %q, but a pattern is one program and its words: write a pattern for each program, or quote the character", text[:1])
			}
		}
		words = append(words, word)
	}
	switch {
	case len(words) == 0 || words[0] == "":
		return nil, errors.New("names no program")
	case strings.Contains(words[0], "="):
		return nil, errors.New(`starts with an assignment: put "env" before it, in the command too`)
	}
	return words, nil
}
