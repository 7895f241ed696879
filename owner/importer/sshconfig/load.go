package sshconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cofre/internal/lazyregexp"
	"cofre/internal/paths"
)

var (
	directive = lazyregexp.New(`(?i)^[ \t]*(host|include|usekeychain)[ \t=]+(.*)`)
	argument  = lazyregexp.New(`(?:"[^"]*"|'[^']*'|\S)+`)
	// What OpenSSH expands in an Include since 9.9, as far as it does not depend on the host.
	variable = lazyregexp.New(`\$\{\w+\}|%d`)
)

// A Config is a config file and those that it includes.
type Config struct {
	// Path is the file to give to Resolve.
	Path string
	// Aliases are the names on the Host lines, patterns aside. ssh has no way to list them.
	Aliases []string
}

// Load reads a config, which may have been written for another ssh than the installed one: with Apple's
// UseKeychain, a variable in an Include, a byte order mark or CR line ends.
// Such a file gets a plain copy in scratch.
func Load(file, home, scratch string) (Config, error) {
	w := walk{home: home, scratch: scratch, paths: make(map[string]string)}
	path, err := w.read(file)
	return Config{path, w.aliases}, err
}

type walk struct {
	home, scratch string
	paths         map[string]string // what read returned for each file
	aliases       []string
}

// read returns the path of the file, or of its copy.
func (w *walk) read(file string) (string, error) {
	if path, ok := w.paths[file]; ok {
		return path, nil
	}
	w.paths[file] = file
	copyPath := filepath.Join(w.scratch, strconv.Itoa(len(w.paths)))
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r", "\n"), "\n")
	for i, line := range lines {
		if lines[i], err = w.line(line); err != nil {
			return "", err
		}
	}
	plain := strings.Join(lines, "\n")
	if plain == string(text) {
		return file, nil
	}
	info, err := os.Stat(file)
	if err == nil {
		err = os.WriteFile(copyPath, []byte(plain), 0o600)
	}
	if err != nil {
		return "", err
	}
	w.paths[file] = copyPath
	return copyPath, os.Chmod(copyPath, info.Mode()) // so that ssh still refuses a file that others may write to
}

// line notes a line's aliases, and returns the line as any ssh can read it.
func (w *walk) line(line string) (string, error) {
	match := directive().FindStringSubmatch(line)
	if match == nil {
		return line, nil
	}
	switch words := arguments(match[2]); strings.ToLower(match[1]) {
	case "usekeychain":
		return "", nil
	case "include":
		return w.include(line, words)
	default:
		for _, word := range words {
			if !strings.ContainsAny(word, "*?!") && !slices.Contains(w.aliases, word) {
				w.aliases = append(w.aliases, word)
			}
		}
		return line, nil
	}
}

// include reads the included files. If ssh needs other paths for them, it returns a line for each.
func (w *walk) include(line string, patterns []string) (string, error) {
	var lines []string
	rewritten := slices.ContainsFunc(patterns, variable().MatchString)
	for _, pattern := range patterns {
		for _, file := range w.glob(pattern) {
			path, err := w.read(file)
			if err != nil {
				return "", err
			}
			rewritten = rewritten || path != file
			lines = append(lines, "Include "+strconv.Quote(path))
		}
	}
	if rewritten {
		return strings.Join(lines, "\n"), nil
	}
	return line, nil
}

func (w *walk) glob(pattern string) []string {
	pattern = paths.ExpandHome(variable().ReplaceAllStringFunc(pattern, func(name string) string {
		if name == "%d" {
			return w.home
		}
		return os.ExpandEnv(name)
	}), w.home)
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(w.home, ".ssh", pattern)
	}
	files, _ := filepath.Glob(pattern) // for ssh too, a bad pattern matches nothing
	return slices.DeleteFunc(files, func(file string) bool {
		// Unlike ssh's wildcards, Go's match hidden files, such as an editor's.
		hidden := strings.HasPrefix(filepath.Base(file), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		info, err := os.Stat(file)
		return err != nil || info.IsDir() || hidden
	})
}

func arguments(text string) (words []string) {
	for _, word := range argument().FindAllString(text, -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		words = append(words, strings.NewReplacer(`"`, "", "'", "").Replace(word))
	}
	return words
}
