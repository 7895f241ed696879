// Package archive carries a file or a tree as a tar stream, and is the local
// side of a copy.
//
// An archive holds one file or one directory, its top, and then what is below
// that, each directory before its entries. Whatever an archive holds, unpacking
// it writes nothing outside the destination or through a link, and leaves no
// file or tree in part.
package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"
)

// Top is the Path of an archive's first entry.
const Top = "."

// MaxEntries bounds a tree, since each side of a copy keeps the list of its entries in memory.
const MaxEntries = 200_000

// ErrTooMany means that a tree is past MaxEntries.
var ErrTooMany = errors.New("the tree has more than 200,000 files and folders; copy it in parts, or leave some out with --exclude")

// directoryBits are the special mode bits that a directory keeps, with their values in tar. A file keeps none.
var directoryBits = map[fs.FileMode]int64{fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

// An Entry is a regular file, a directory or a symbolic link. With any other
// Mode it only tells that something was left out.
type Entry struct {
	// Path is relative to the top.
	Path   string
	Mode   fs.FileMode
	Size   int64  // of a file
	Target string // of a link
	// Modified travels in whole seconds. It is zero if it is not known.
	Modified time.Time
}

// An Observer follows the local side of a copy.
type Observer interface {
	// Begin is told the size of a single file, or -1 for a tree.
	Begin(size int64)
	// Skip is told of each device, FIFO or socket in a tree.
	Skip(path string)
	// Write is given the content of each file.
	io.Writer
}

// Name returns what a copy of source is called inside a directory. As with cp,
// "dir/." has no name of its own: it is merged into that directory.
func Name(source string) string {
	if name := path.Base(source); name != ".." && name != "/" {
		return name
	}
	return Top
}

// RemoteName is Name for a path on a server, where "~" is the home.
func RemoteName(source string) string {
	if strings.TrimRight(source, "/") == "~" {
		return Top
	}
	return Name(source)
}

// A Writer writes an archive, which is complete only once it is closed.
type Writer struct {
	name   string
	buffer *bufio.Writer
	tar    *tar.Writer
}

// NewWriter starts an archive whose top is called name.
func NewWriter(to io.Writer, name string) *Writer {
	buffer := bufio.NewWriterSize(to, 32<<10)
	return &Writer{name: name, buffer: buffer, tar: tar.NewWriter(buffer)}
}

// Add starts an entry. A file's content is to be written next.
func (w *Writer) Add(entry Entry) error {
	header := &tar.Header{Typeflag: tar.TypeFifo, Name: path.Join(w.name, entry.Path), Mode: int64(entry.Mode.Perm())}
	header.ModTime = entry.Modified.Truncate(time.Second)
	switch entry.Mode.Type() {
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, entry.Size
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		for bit, octal := range directoryBits {
			if entry.Mode&bit != 0 {
				header.Mode |= octal
			}
		}
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, entry.Target
	}
	return w.tar.WriteHeader(header)
}

func (w *Writer) Write(p []byte) (int, error) { return w.tar.Write(p) }

// Close marks the archive as complete.
func (w *Writer) Close() error {
	if err := w.tar.Close(); err != nil {
		return err
	}
	return w.buffer.Flush()
}

// Copy is io.Copy in steps large enough to keep a fast link busy.
func Copy(to io.Writer, from io.Reader) (int64, error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(to, from, buffer[:])
}

// buffers spares a tree of small files a large allocation for each.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}
