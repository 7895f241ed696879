// Package urlpath reads a URL's path in all the ways that a server might.
package urlpath

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// Normal returns the form that all spellings of a path share: decoded, in lower case, and cleaned.
func Normal(text string) string {
	return path.Clean(strings.ToLower(strings.Join(segments(text), "/")))
}

// HasDotSegment reports whether a server could find a . or a .. in a path.
func HasDotSegment(text string) bool {
	return slices.ContainsFunc(segments(text), func(segment string) bool { return segment == "." || segment == ".." })
}

// segments decodes a path to any depth, and splits it. Some servers take a
// backslash for a slash, and some drop what follows a semicolon or a NUL.
func segments(text string) []string {
	decoded := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		decoded = append(decoded, b)
		for n := len(decoded); n >= 3 && decoded[n-3] == '%'; n = len(decoded) {
			char, err := url.PathUnescape(string(decoded[n-3:]))
			if err != nil {
				break
			}
			decoded = append(decoded[:n-3], char...)
		}
	}
	all := strings.Split(strings.ReplaceAll(string(decoded), `\`, "/"), "/")
	for i, segment := range all {
		if end := strings.IndexAny(segment, ";\x00"); end >= 0 {
			all[i] = segment[:end]
		}
	}
	return all
}
