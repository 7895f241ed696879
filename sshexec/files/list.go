package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cofre/internal/printable"
)

// List prints a directory's entries, or one file, much as ls -lA does.
func (s Server) List(ctx context.Context, path string, out io.Writer) error {
	return s.withDisk(ctx, 0, path, func(d disk, path string) error {
		// Try it as a directory first. That is the usual case, and a stat would add a round trip.
		entries, err := d.list(path)
		if _, refused := errors.AsType[*PathError](err); refused {
			top, statErr := d.stat(path)
			if statErr != nil || top.mode.IsDir() {
				return cmp.Or(statErr, err)
			}
			top.name = path
			entries, err = []entry{top}, nil
		}
		if err != nil {
			return err
		}
		return printEntries(out, entries)
	})
}

func printEntries(out io.Writer, entries []entry) error {
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	var largest int64
	for _, e := range entries {
		largest = max(largest, e.size)
	}
	width := len(fmt.Sprint(largest))

	lines := bufio.NewWriter(out)
	for _, e := range entries {
		name := e.name
		if e.target != "" {
			name += " -> " + e.target
		}
		fmt.Fprintf(lines, "%s %*d %s %s\n", formatMode(e.mode), width, e.size,
			e.modified.UTC().Format("2006-01-02T15:04Z"), printable.Line(name))
	}
	return lines.Flush()
}
