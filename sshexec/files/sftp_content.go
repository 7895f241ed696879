package files

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
)

// maxPacket is the most content that every server takes or gives in one request.
const maxPacket = 32 << 10

// errNoSpace is a guess, because SFTP has no code for a full disk.
var errNoSpace = errors.New("the server could not write it; its disk may be full, or the quota used up")

func (d *sftpDisk) open(path string) (io.ReadCloser, int64, error) {
	file, err := d.Open(path)
	if err != nil {
		return nil, 0, d.translateError(path, err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, d.translateError(path, err)
	}
	size := entryOf(info).size
	stripes := d.stripe(file, size, (*sftp.File).ReadAt, func(lane session) *sftp.File {
		other, err := lane.Open(path)
		if err != nil {
			return nil
		}
		// By now the name may lead to another file, and SFTP has no inode numbers.
		if now, err := other.Stat(); err != nil || now.Size() != size || !now.ModTime().Equal(info.ModTime()) {
			other.Close()
			return nil
		}
		return other
	})
	return &sftpReader{disk: d, file: file, size: size, stripes: stripes}, size, nil
}

// An sftpReader reads ahead, several pieces at once.
type sftpReader struct {
	disk    *sftpDisk
	file    *sftp.File
	size    int64
	stripes *stripes
	unread  []byte
	err     error
}

func (r *sftpReader) Read(p []byte) (int, error) {
	if r.size == 0 {
		// The sftp package continues after a short read only within a single request.
		n, err := r.file.Read(p[:min(len(p), maxPacket)])
		return n, r.disk.translateError(r.file.Name(), err)
	}
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *sftpReader) advance() {
	for r.stripes.offset < r.size && !r.stripes.full() {
		r.stripes.add(r.stripes.buffer(min(pieceSize, r.size-r.stripes.offset)))
	}
	r.unread, r.err = r.stripes.oldest()
}

func (r *sftpReader) Close() error {
	r.stripes.close()
	r.disk.background.Go(func() { r.file.Close() }) // do not wait a round trip for the reply
	return nil
}

func (d *sftpDisk) create(path string, f newFile) error {
	file, err := d.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return d.translateError(path, err)
	}
	// After a failure, closing would wait for the pieces that are under way.
	defer d.background.Go(func() { file.Close() })

	var attributes errgroup.Group
	attributes.Go(func() error { return d.chown(file, f.owner) })
	if err := asNoSpace(d.write(file, f)); err != nil {
		return err
	}
	// The mode comes last, as a write or a chown clears setuid.
	if attributes.Wait() == nil {
		attributes.Go(func() error { return d.setMode(file, f.mode) })
	}
	if !f.modified.IsZero() {
		attributes.Go(func() error { return ignoreRefusal(d.setTime(path, f.modified)) })
	}
	syncErr, attributesErr := d.flush(file), attributes.Wait()
	return cmp.Or(syncErr, asNoSpace(d.translateError(path, file.Close())), attributesErr)
}

// setMode goes by the path where the server refuses fsetstat.
func (d *sftpDisk) setMode(file *sftp.File, mode fs.FileMode) error {
	err := d.ignoreUnsupported(file.Name(), file.Chmod(mode))
	if isRefusal(err) {
		err = d.chmod(file.Name(), mode)
	}
	if isRefusal(err) {
		return &PathError{file.Name(), errMode}
	}
	return err
}

// flush does nothing where the server lacks or forbids fsync.
func (d *sftpDisk) flush(file *sftp.File) error {
	if err := d.ignoreUnsupported(file.Name(), file.Sync()); !errors.Is(err, fs.ErrPermission) {
		return asNoSpace(err)
	}
	return nil
}

func (d *sftpDisk) copyToNew(from, to string, mode fs.FileMode) error {
	d.creates.modes.Store(to, mode)
	return d.copy(from, to, os.O_CREATE|os.O_EXCL)
}

func (d *sftpDisk) copyOver(from, to string) error { return d.copy(from, to, os.O_TRUNC) }

// copy passes the content through this machine, because pkg/sftp has no copy on the server.
func (d *sftpDisk) copy(from, to string, flags int) error {
	source, size, err := d.open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := d.OpenFile(to, os.O_WRONLY|flags)
	if err != nil {
		return d.translateError(to, err)
	}
	content := &io.LimitedReader{R: source, N: size}
	err = asNoSpace(d.write(file, newFile{content: content, size: size}))
	if err == nil && content.N > 0 {
		err = &PathError{from, errShrank}
	}
	return cmp.Or(err, d.flush(file), asNoSpace(d.translateError(to, file.Close())))
}

func (d *sftpDisk) checkWritable(path string) error {
	file, err := d.OpenFile(path, os.O_WRONLY)
	if err == nil {
		d.background.Go(func() { file.Close() })
	}
	return d.translateError(path, err)
}

func (d *sftpDisk) chown(file *sftp.File, to *owner) error {
	if to == nil || file.Chown(to.user, to.group) == nil {
		return nil
	}
	// Some servers refuse even a chown that changes nothing.
	info, err := file.Stat()
	if err = d.translateError(file.Name(), err); isRefusal(err) || err == nil && entryOf(info).owner != *to {
		return &PathError{file.Name(), ErrOwner}
	}
	return err
}

func (d *sftpDisk) write(file *sftp.File, f newFile) (err error) {
	stripes := d.stripe(file, f.size, (*sftp.File).WriteAt, func(lane session) *sftp.File {
		// A server without fsync may be the front of an object store, where
		// a second writer replaces the first.
		if _, ok := lane.HasExtension("fsync@openssh.com"); !ok {
			return nil
		}
		other, _ := lane.OpenFile(file.Name(), os.O_WRONLY)
		return other
	})
	defer stripes.close()
	defer func() {
		// After a refusal the old content may be put back, and no piece must land on top of it.
		for isRefusal(err) && stripes.wait() != nil { //nolint:revive // each wait takes a piece or more
		}
	}()

	// The content is read to its very end, where it may still fail.
	for ended := false; !ended; {
		if stripes.full() {
			if _, err := stripes.oldest(); err != nil {
				return err
			}
		}
		buffer := stripes.buffer(min(pieceSize, f.size+1))
		n, err := fill(buffer, f.content)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return err
		}
		if n > 0 {
			stripes.add(buffer[:n])
		}
	}
	return stripes.wait()
}

// fill is io.ReadFull, except that it keeps the reader's own error.
func fill(buffer []byte, from io.Reader) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = from.Read(buffer[n:])
		n += more
	}
	return n, err
}

func asNoSpace(err error) error {
	if refusal, ok := errors.AsType[*PathError](err); ok && errors.Is(err, errRefused) {
		return &PathError{refusal.Path, errNoSpace}
	}
	return err
}
