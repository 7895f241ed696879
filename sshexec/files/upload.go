package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"cofre/internal/archive"
)

// An Upload is where to store an archive: as Path or, if that is a directory,
// inside it. Each hook may be nil, and may be called from any goroutine.
type Upload struct {
	Path string
	// Name and Recursive are what the archive is said to hold. With a Name, any other is refused.
	Name      string
	Recursive bool
	// Admit is asked before a file, a link or a new directory is written: about
	// its path as it was named, and then as an absolute one with no link in it.
	Admit func(path string) error
	// Restore returns what to write in place of a file of up to MaxEditable.
	// current reads the destination as it is now, and returns nil if it is absent.
	Restore func(path string, content []byte, current func() ([]byte, error)) ([]byte, error)
	// Guard wraps the content of a larger file. The same bytes come out, or it fails.
	Guard func(io.Reader) io.Reader
}

// Upload stores an archive. A file that it replaces keeps its mode, owner and
// group, and a link to one stays. It may take a second past the end of ctx, to
// remove what is unfinished.
func (s Server) Upload(ctx context.Context, upload Upload, from io.Reader) error {
	return s.visit(ctx, grace, upload.Path, func(d disk, path string) error {
		return withCrew(ctx, d.width(), func(c *crew) error {
			st := &storer{Upload: upload, disk: d, crew: c, archive: archive.NewReader(interruptible{c.ctx, from})}
			return st.storeAll(path)
		})
	})
}

type storer struct {
	Upload
	disk    disk
	crew    *crew
	archive *archive.Reader
}

// A finder leaves the round trips of finding a place to the job that needs it.
type finder func() (place, error)

func (s *storer) storeAll(destination string) error {
	directories := map[string]finder{}
	for {
		next, err := s.archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if s.Name != "" && (s.archive.Name != s.Name || next.Mode.IsDir() && !s.Recursive) {
			return &PathError{destination, errOther}
		}
		parent := directories[path.Dir(next.Path)]
		find := func() (place, error) {
			if next.Path == archive.Top {
				return s.findTop(destination, next)
			}
			dir, err := parent()
			if err != nil {
				return place{}, err
			}
			return dir.child(s.disk, path.Base(next.Path), next.Mode.Type() != fs.ModeSymlink)
		}

		switch next.Mode.Type() {
		case 0:
			err = s.startFile(find, next)
		case fs.ModeSymlink:
			err = s.crew.start(0, func() error { return s.storeLink(find, next.Target) })
		case fs.ModeDir:
			made := sync.OnceValues(func() (place, error) { return s.makeDirectory(find, next.Mode) })
			directories[next.Path] = made
			err = s.crew.start(0, func() error {
				_, err := made()
				return err
			})
		default:
			err = &PathError{join(destination, next.Path), errSpecial}
		}
		if err != nil {
			return err
		}
	}
}

func (s *storer) findTop(destination string, top archive.Entry) (place, error) {
	p, err := resolve(s.disk, destination, destination, true)
	switch {
	case err != nil:
		return place{}, err
	case p.old != nil && p.old.mode.IsDir():
		return p.child(s.disk, s.archive.Name, true)
	case strings.HasSuffix(destination, "/") && !top.Mode.IsDir():
		return place{}, &PathError{destination, errNoDirectory}
	}
	return p, nil
}

func (s *storer) makeDirectory(find finder, mode fs.FileMode) (place, error) {
	p, err := find()
	switch {
	case err != nil || p.old != nil && p.old.mode.IsDir():
		return p, err
	case p.old != nil:
		return p, &PathError{p.named, errNotDirectory}
	}
	if err := s.admit(p); err != nil {
		return p, err
	}
	return p, about(p.named, s.disk.mkdir(p.real, mode.Perm()|0o700)) // or it could not be filled
}

func (s *storer) storeLink(find finder, target string) error {
	p, err := s.claim(find)
	if err != nil {
		return err
	}
	return s.replace(p, func(temporary string) error { return s.disk.symlink(target, temporary) })
}

// startFile returns once the file's content is out of the archive.
func (s *storer) startFile(find finder, file archive.Entry) error {
	if file.Size > MaxEditable {
		p, err := s.claim(find)
		if err != nil {
			return err
		}
		var content io.Reader = s.archive
		if s.Guard != nil {
			content = s.Guard(content)
		}
		return s.storeFile(p, newFile{content: content, size: file.Size, mode: file.Mode})
	}

	buffer := bytes.NewBuffer(make([]byte, 0, file.Size+bytes.MinRead))
	if _, err := buffer.ReadFrom(s.archive); err != nil {
		return err
	}
	return s.crew.start(file.Size, func() error {
		content := buffer.Bytes()
		p, err := s.claim(find)
		if err == nil && s.Restore != nil {
			content, err = s.Restore(p.named, content, func() ([]byte, error) { return s.current(p) })
		}
		if err != nil {
			return err
		}
		return s.storeFile(p, newFile{content: bytes.NewReader(content), size: int64(len(content)), mode: file.Mode})
	})
}

func (s *storer) current(p place) ([]byte, error) {
	if p.old == nil {
		return nil, nil
	}
	file, size, err := s.disk.open(p.real)
	if err != nil {
		return nil, about(p.named, err)
	}
	defer file.Close()
	content, err := load(s.crew.ctx, s.disk, p.real, file, size)
	return content, about(p.named, err)
}

func (s *storer) storeFile(p place, file newFile) error {
	if p.old != nil {
		file.mode, file.owner = p.old.mode, &p.old.owner
	}
	file.content = interruptible{s.crew.ctx, file.content}
	return s.replace(p, func(temporary string) error { return s.disk.create(temporary, file) })
}

// claim finds a place that a file or a link may be written to.
func (s *storer) claim(find finder) (place, error) {
	p, err := find()
	switch {
	case err != nil:
		return p, err
	case p.old == nil:
	case p.old.mode.IsDir():
		return p, &PathError{p.named, errDirectory}
	case p.old.mode.Type()&^fs.ModeSymlink != 0:
		return p, &PathError{p.named, errSpecial}
	}
	return p, s.admit(p)
}

func (s *storer) admit(p place) error {
	if err := context.Cause(s.crew.ctx); err != nil {
		return err
	}
	return p.admit(s.Admit)
}

// replace has write make a file beside the place, and renames it if all is still well.
func (s *storer) replace(p place, write func(temporary string) error) error {
	temporary := path.Join(path.Dir(p.real), archive.TemporaryName())
	err := write(temporary)
	if err == nil {
		err = context.Cause(s.crew.ctx)
	}
	if err == nil {
		err = s.disk.rename(temporary, p.real)
	}
	if err != nil {
		_ = s.disk.remove(temporary) // it may never have been made
	}
	return about(p.named, err)
}
