package sshconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cofre/internal/paths"
)

var (
	directive = regexp.MustCompile(`(?im)^[ \t]*(host|include)[ \t=]+(.*)`)
	argument  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

// Aliases lists the names on the Host lines of a config and of the files that
// it includes, patterns aside. ssh has no way to list them.
func Aliases(file, home string) ([]string, error) {
	w := walk{home: home}
	err := w.read(file)
	return w.aliases, err
}

type walk struct {
	home           string
	files, aliases []string
}

func (w *walk) read(file string) error {
	if slices.Contains(w.files, file) {
		return nil
	}
	w.files = append(w.files, file)
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for _, line := range directive.FindAllStringSubmatch(string(text), -1) {
		for _, word := range arguments(line[2]) {
			if strings.EqualFold(line[1], "include") {
				if err := w.include(word); err != nil {
					return err
				}
			} else if !strings.ContainsAny(word, "*?!") && !slices.Contains(w.aliases, word) {
				w.aliases = append(w.aliases, word)
			}
		}
	}
	return nil
}

func (w *walk) include(pattern string) error {
	pattern = paths.ExpandHome(pattern, w.home)
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(w.home, ".ssh", pattern)
	}
	files, _ := filepath.Glob(pattern) // for ssh too, a bad pattern matches nothing
	for _, file := range files {
		// Unlike ssh's wildcards, Go's match hidden files, such as an editor's.
		hidden := strings.HasPrefix(filepath.Base(file), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		if info, err := os.Stat(file); err != nil || info.IsDir() || hidden {
			continue
		}
		if err := w.read(file); err != nil {
			return err
		}
	}
	return nil
}

func arguments(text string) (words []string) {
	for _, word := range argument.FindAllString(text, -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		words = append(words, strings.NewReplacer(`"`, "", "'", "").Replace(word))
	}
	return words
}
