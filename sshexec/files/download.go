package files

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"
	"sync"

	"cofre/internal/archive"
)

// maxBuffered is the size of the largest file that is fetched while others are.
const maxBuffered = 2 << 20

// A Download is a file or a tree to fetch. A link at Path is followed, and
// those below it are copied as links.
type Download struct {
	Path      string
	Recursive bool
	// Admit, if set, may refuse each regular file before it is opened. It is called with the path
	// as given, and then with the resolved absolute path.
	Admit func(path string) error
	// Inspect, if set, wraps each file's bytes on their way into the archive, one file at a time.
	// It must pass them on unchanged, or fail. Its result is closed only after a complete file.
	Inspect func(path string, to io.Writer) io.WriteCloser
	// Rewrite, if set, takes the place of Inspect and replaces each file's
	// content, one file at a time. A file past MaxEditable is then a PathError.
	Rewrite func(content []byte) ([]byte, error)
}

// Download writes a file or a tree as an archive, which is complete only if it succeeds.
func (s Server) Download(ctx context.Context, download Download, to io.Writer) error {
	return s.withDisk(ctx, 0, download.Path, func(d disk, path string) error {
		source, top, err := findSource(d, path)
		switch {
		case err != nil:
			return err
		case top.mode.IsDir() && !download.Recursive:
			return &PathError{path, errNotRecursive}
		case !top.mode.IsDir() && !top.mode.IsRegular():
			return &PathError{path, errSpecial}
		}
		f := &downloader{Download: download, disk: d, top: source, archive: archive.NewWriter(to, archive.Name(path))}
		if err := withWorkers(ctx, d.concurrency(), func(workers *workerGroup) error { return f.start(workers, archive.Top, top) }); err != nil {
			return err
		}
		return f.archive.Close()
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

// A downloader adds files to an archive in the order that they arrive.
type downloader struct {
	Download
	disk disk
	top  location

	mu      sync.Mutex
	archive *archive.Writer
}

// start queues the download of an entry, which the archive calls name.
func (f *downloader) start(workers *workerGroup, name string, e entry) error {
	path, header := join(f.top.named, name), archive.Entry{Path: name, Mode: e.mode, Target: e.target}
	switch {
	case e.mode.IsRegular():
		return workers.start(e.size, func() error { return f.file(workers, path, header) })
	case e.mode.IsDir():
		return workers.start(0, func() error { return f.directory(workers, path, header) })
	case e.mode.Type() == fs.ModeSymlink && e.target == "":
		return &PathError{path, errLink}
	}
	return f.withArchiveLock(workers, func() error { return f.archive.Add(header) })
}

func (f *downloader) directory(workers *workerGroup, path string, header archive.Entry) error {
	entries, err := f.disk.list(path)
	if err != nil {
		return err
	}
	if err := f.withArchiveLock(workers, func() error { return f.archive.Add(header) }); err != nil {
		return err
	}
	workers.startParent(func() error {
		for _, e := range entries {
			if e.name == "" || e.name == "." || e.name == ".." || strings.ContainsAny(e.name, "/\x00") {
				return &PathError{path + "/" + e.name, errName}
			}
			if err := f.start(workers, join(header.Path, e.name), e); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (f *downloader) file(workers *workerGroup, path string, header archive.Entry) error {
	// Links inside the tree are not followed.
	if err := (location{named: path, real: join(f.top.real, header.Path)}).admit(f.Admit); err != nil {
		return err
	}
	file, size, err := f.disk.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if size > maxBuffered && f.Rewrite == nil {
		return f.withArchiveLock(workers, func() error { return f.add(path, header, interruptible{workers.ctx, file}, size) })
	}
	content, err := load(workers.ctx, f.disk, path, file, size)
	if err != nil {
		return err
	}
	return f.withArchiveLock(workers, func() error {
		if f.Rewrite != nil {
			if content, err = f.Rewrite(content); err != nil {
				return err
			}
		}
		return f.add(path, header, bytes.NewReader(content), int64(len(content)))
	})
}

func (f *downloader) add(path string, header archive.Entry, content io.Reader, size int64) error {
	header.Size = size
	if err := f.archive.Add(header); err != nil {
		return err
	}
	to, finish := io.Writer(f.archive), func() error { return nil }
	if f.Inspect != nil && f.Rewrite == nil {
		inspector := f.Inspect(path, to)
		to, finish = inspector, inspector.Close
	}
	switch n, err := archive.Copy(to, content); {
	case err != nil:
		return err
	case n < size:
		return &PathError{path, errShrank}
	}
	return finish()
}

// withArchiveLock calls write with exclusive use of the archive. After a failure it allows no
// more writes, or the receiver would keep the incomplete file.
func (f *downloader) withArchiveLock(workers *workerGroup, write func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if workers.ctx.Err() == nil {
		workers.check(write())
	}
	return context.Cause(workers.ctx)
}
