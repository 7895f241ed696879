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
	// Name and Recursive describe the expected archive. If Name is set, a different archive is refused.
	Name      string
	Recursive bool
	// Admit may refuse a file, a link or a new directory before it is written. It is called with
	// the path as given, and then with the resolved absolute path.
	Admit func(path string) error
	// Restore returns what to write in place of a file of up to MaxEditable.
	// current reads the destination as it is now, and returns nil if it is absent.
	Restore func(path string, content []byte, current func() ([]byte, error)) ([]byte, error)
	// Guard wraps the content of a larger file. It must pass the bytes on unchanged, or fail.
	Guard func(io.Reader) io.Reader
}

// Upload stores an archive. A file that it replaces keeps its mode, owner and
// group, and a link to one stays. It may take a second past the end of ctx, to
// remove what is unfinished.
func (s Server) Upload(ctx context.Context, upload Upload, from io.Reader) error {
	return s.withDisk(ctx, cleanupTimeout, upload.Path, func(d disk, path string) error {
		return withWorkers(ctx, d.concurrency(), func(workers *workerGroup) error {
			st := &uploader{Upload: upload, disk: d, workers: workers, archive: archive.NewReader(interruptible{workers.ctx, from})}
			return st.storeAll(path)
		})
	})
}

type uploader struct {
	Upload
	disk    disk
	workers *workerGroup
	archive *archive.Reader
}

// A finder returns a location. Each job calls its own, so that the round trips overlap.
type finder func() (location, error)

func (s *uploader) storeAll(destination string) error {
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
			return &PathError{destination, errWrongArchive}
		}
		parent := directories[path.Dir(next.Path)]
		find := func() (location, error) {
			if next.Path == archive.Top {
				return s.findTop(destination, next)
			}
			dir, err := parent()
			if err != nil {
				return location{}, err
			}
			return dir.child(s.disk, path.Base(next.Path), next.Mode.Type() != fs.ModeSymlink)
		}

		switch next.Mode.Type() {
		case 0:
			err = s.startFile(find, next)
		case fs.ModeSymlink:
			err = s.workers.start(0, func() error { return s.storeLink(find, next.Target) })
		case fs.ModeDir:
			made := sync.OnceValues(func() (location, error) { return s.makeDirectory(find, next.Mode) })
			directories[next.Path] = made
			err = s.workers.start(0, func() error {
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

func (s *uploader) findTop(destination string, top archive.Entry) (location, error) {
	p, err := resolve(s.disk, destination, destination, true)
	switch {
	case err != nil:
		return location{}, err
	case p.old != nil && p.old.mode.IsDir():
		return p.child(s.disk, s.archive.Name, true)
	case strings.HasSuffix(destination, "/") && !top.Mode.IsDir():
		return location{}, &PathError{destination, errNoDirectory}
	}
	return p, nil
}

func (s *uploader) makeDirectory(find finder, mode fs.FileMode) (location, error) {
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
	return p, withPath(p.named, s.disk.mkdir(p.real, mode.Perm()|0o700)) // the upload must be able to write into it
}

func (s *uploader) storeLink(find finder, target string) error {
	p, err := s.writableLocation(find)
	if err != nil {
		return err
	}
	return s.replace(p, func(temporary string) error { return s.disk.symlink(target, temporary) })
}

// startFile returns once the file's content is out of the archive.
func (s *uploader) startFile(find finder, file archive.Entry) error {
	if file.Size > MaxEditable {
		p, err := s.writableLocation(find)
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
	return s.workers.start(file.Size, func() error {
		content := buffer.Bytes()
		p, err := s.writableLocation(find)
		if err == nil && s.Restore != nil {
			content, err = s.Restore(p.named, content, func() ([]byte, error) { return s.current(p) })
		}
		if err != nil {
			return err
		}
		return s.storeFile(p, newFile{content: bytes.NewReader(content), size: int64(len(content)), mode: file.Mode})
	})
}

func (s *uploader) current(p location) ([]byte, error) {
	if p.old == nil {
		return nil, nil
	}
	file, size, err := s.disk.open(p.real)
	if err != nil {
		return nil, withPath(p.named, err)
	}
	defer file.Close()
	content, err := load(s.workers.ctx, s.disk, p.real, file, size)
	return content, withPath(p.named, err)
}

func (s *uploader) storeFile(p location, file newFile) error {
	if p.old != nil {
		file.mode, file.owner = p.old.mode, &p.old.owner
	}
	file.content = interruptible{s.workers.ctx, file.content}
	return s.replace(p, func(temporary string) error { return s.disk.create(temporary, file) })
}

// writableLocation returns a location where a file or a link may be written.
func (s *uploader) writableLocation(find finder) (location, error) {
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

func (s *uploader) admit(p location) error {
	if err := context.Cause(s.workers.ctx); err != nil {
		return err
	}
	return p.admit(s.Admit)
}

// replace calls write to create a temporary file next to p. If nothing has failed, it renames that file to p.
func (s *uploader) replace(p location, write func(temporary string) error) error {
	temporary := path.Join(path.Dir(p.real), archive.TemporaryName())
	err := write(temporary)
	if err == nil {
		err = context.Cause(s.workers.ctx)
	}
	if err == nil {
		err = s.disk.rename(temporary, p.real)
	}
	if err != nil {
		_ = s.disk.remove(temporary) // it may never have been made
	}
	return withPath(p.named, err)
}
