package files

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"cofre/internal/archive"
)

// A Selection is a file or a tree to read. A link at Path is followed, and those below it are copied as links.
type Selection struct {
	Path      string
	Recursive bool
	Excludes  archive.Excludes
}

// A Source is a Selection that has been listed. None of its files has been opened yet.
type Source struct {
	disk    disk
	top     File
	entries []archive.Entry // each directory before its entries
}

// Find lists a selection, and calls use with the result, which is valid until use returns.
func (s Server) Find(ctx context.Context, selection Selection, use func(*Source) error) error {
	return s.withDisk(ctx, 0, selection.Path, func(d disk, path string) error {
		found, top, err := findSource(d, path)
		switch {
		case err != nil:
			return err
		case top.mode.IsDir() && !selection.Recursive:
			return &PathError{path, errNotRecursive}
		case !top.mode.IsDir() && !top.mode.IsRegular():
			return &PathError{path, errSpecial}
		}
		l := &lister{Source: &Source{disk: d, top: found.File}, excludes: selection.Excludes}
		if err := withWorkers(ctx, d.concurrency(), func(workers *workerGroup) error { return l.add(workers, top.as(archive.Top)) }); err != nil {
			return err
		}
		slices.SortFunc(l.entries[1:], func(a, b archive.Entry) int { return strings.Compare(a.Path, b.Path) })
		return use(l.Source)
	})
}

// findSource follows the links in path, and returns what they lead to.
func findSource(d disk, path string) (location, entry, error) {
	p, err := resolve(d, path, path, true)
	switch {
	case err != nil:
		return p, entry{}, err
	case p.old != nil:
		return p, *p.old, nil
	}
	// Either nothing is there, or a link in /proc leads to a file that has no name any more.
	found, err := d.stat(path)
	return p, found, err
}

// Name returns the name of the archive's top.
func (s *Source) Name() string { return archive.Name(s.top.Named) }

// IsTree reports whether the source is a directory.
func (s *Source) IsTree() bool { return s.entries[0].Mode.IsDir() }

// Files returns the regular files, which are what Send reads.
func (s *Source) Files() (files []File) {
	for _, entry := range s.entries {
		if entry.Mode.IsRegular() {
			files = append(files, s.top.below(entry.Path))
		}
	}
	return files
}

// DropSpecial leaves out each device, FIFO and socket, and returns their paths.
func (s *Source) DropSpecial() (paths []string) {
	s.entries = slices.DeleteFunc(s.entries, func(entry archive.Entry) bool {
		special := entry.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if special {
			paths = append(paths, entry.Path)
		}
		return special
	})
	return paths
}

// Outline writes the archive with every file empty. It reads nothing.
func (s *Source) Outline(to io.Writer) error {
	outline := archive.NewWriter(to, s.Name())
	for _, entry := range s.entries {
		entry.Size = 0
		if err := outline.Add(entry); err != nil {
			return err
		}
	}
	return outline.Close()
}

func (e entry) as(path string) archive.Entry {
	return archive.Entry{Path: path, Mode: e.mode, Size: e.size, Target: e.target, Modified: e.modified}
}

// A lister fills a Source, several directories at once.
type lister struct {
	*Source
	excludes archive.Excludes
	mu       sync.Mutex
}

// add takes entries into the source, and starts to list those that are directories.
func (l *lister) add(workers *workerGroup, entries ...archive.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries)+len(entries) > archive.MaxEntries {
		return &PathError{l.top.Named, archive.ErrTooMany}
	}
	l.entries = append(l.entries, entries...)
	workers.startParent(func() error {
		for _, entry := range entries {
			if entry.Mode.IsDir() {
				if err := workers.start(0, func() error { return l.list(workers, entry.Path) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return nil
}

func (l *lister) list(workers *workerGroup, dir string) error {
	path := join(l.top.Named, dir)
	found, err := l.disk.list(path)
	if err != nil {
		return err
	}
	var entries []archive.Entry
	for _, e := range found {
		switch entry := e.as(join(dir, e.name)); {
		case e.name == "" || e.name == "." || e.name == ".." || strings.ContainsAny(e.name, "/\x00"):
			return &PathError{path + "/" + e.name, errName}
		case l.excludes.Match(l.Name(), entry):
		case e.mode.Type() == fs.ModeSymlink && e.target == "":
			return &PathError{join(path, e.name), errLink}
		default:
			entries = append(entries, entry)
		}
	}
	return l.add(workers, entries...)
}
