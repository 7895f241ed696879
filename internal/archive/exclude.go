package archive

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Excludes are the patterns of what a copy of a tree leaves out. As in rsync, a pattern matches the
// end of a path. With a leading slash it matches from the top, and with a trailing one only directories.
type Excludes []exclude

type exclude struct {
	glob                   string
	fromTop, onlyDirectory bool
}

// ParseExcludes reads the values of --exclude.
func ParseExcludes(patterns []string) (Excludes, error) {
	excludes := make(Excludes, len(patterns))
	for i, pattern := range patterns {
		glob := strings.TrimPrefix(strings.Trim(path.Clean(pattern), "/"), "**/")
		if dir, ok := strings.CutSuffix(glob, "/**"); ok {
			glob = dir + "/*"
		}
		glob = strings.ReplaceAll(glob, "[!", "[^")
		if _, err := path.Match(glob, ""); err != nil || glob == "" || glob == "." {
			return nil, fmt.Errorf("--exclude %q is not a valid pattern", pattern)
		}
		if strings.Contains(glob, "**") {
			return nil, fmt.Errorf("--exclude %q: ** may only be the first or the last part of a pattern", pattern)
		}
		excludes[i] = exclude{glob, strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "./"), strings.HasSuffix(pattern, "/")}
	}
	return excludes, nil
}

// Match reports whether to leave out an entry below the top of the tree called name.
func (e Excludes) Match(name string, entry Entry) bool {
	return slices.ContainsFunc(e, func(x exclude) bool {
		subject := entry.Path
		if !x.fromTop {
			parts := strings.Split(path.Join(name, entry.Path), "/")
			subject = path.Join(parts[max(0, len(parts)-1-strings.Count(x.glob, "/")):]...)
		}
		matched, _ := path.Match(x.glob, subject) // the pattern has been checked
		return matched && (entry.Mode.IsDir() || !x.onlyDirectory)
	})
}
