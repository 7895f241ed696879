package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
)

// sftpConcurrency stays well under the 1,024 open files that a server commonly allows.
const sftpConcurrency = 64

// An sftpDisk works through one session, and spreads large files over more.
type sftpDisk struct {
	session
	// extraSessions are each dialled on first use.
	extraSessions []func() (session, error)
	// home is asked for once, along with the first path.
	home func() (string, error)
	// listings has a func() error for each directory, which lists it once.
	listings   sync.Map
	finish     context.CancelFunc
	background sync.WaitGroup
}

func (s Server) connectSFTP(sessionCtx, dialCtx context.Context) (*sftpDisk, error) {
	d := new(sftpDisk)
	inUse, finish := context.WithCancel(sessionCtx)
	dial := func(dialCtx context.Context, extra bool) (session, error) {
		opened, err := s.dial(sessionCtx, dialCtx, extra)
		if err == nil {
			d.background.Go(func() {
				<-inUse.Done()
				opened.end()
			})
		}
		return opened, err
	}
	first, err := dial(dialCtx, false)
	if err != nil {
		finish()
		return nil, err
	}
	d.session, d.finish = first, finish
	d.home = sync.OnceValues(func() (string, error) {
		home, err := d.RealPath(".")
		return home, ignoreRefusal(d.translateError(".", err))
	})
	for range maxSessions - 1 {
		d.extraSessions = append(d.extraSessions, sync.OnceValues(func() (session, error) { return dial(inUse, true) }))
	}
	return d, nil
}

func (d *sftpDisk) concurrency() int64 { return sftpConcurrency }

func (d *sftpDisk) close() {
	d.finish()
	d.background.Wait()
}

func (d *sftpDisk) stat(path string) (entry, error) {
	info, err := d.Stat(path)
	if err != nil {
		return entry{}, d.translateError(path, err)
	}
	return entryOf(info), nil
}

func (d *sftpDisk) locate(dir, name string) (location, error) {
	var found location
	var resolving errgroup.Group
	resolving.Go(func() error {
		resolved, err := d.RealPath(dir)
		found.Real = join(resolved, name)
		return d.translateError(dir, err)
	})
	resolving.Go(func() (err error) {
		found.Home, err = d.home()
		return err
	})
	path := join(dir, name)
	info, err := d.Lstat(path)
	if err := resolving.Wait(); err != nil {
		return found, err
	}
	switch err := d.translateError(path, err); {
	case errors.Is(err, fs.ErrNotExist):
		return found, nil
	case err != nil:
		return found, err
	}
	found.old = new(entryOf(info))
	return found, d.readTarget(path, found.old)
}

func (d *sftpDisk) list(dir string) ([]entry, error) {
	infos, err := d.ReadDir(dir)
	if err != nil {
		return nil, d.translateError(dir, err)
	}
	entries := make([]entry, len(infos))
	var links errgroup.Group
	links.SetLimit(sftpConcurrency)
	for i, info := range infos {
		entries[i] = entryOf(info)
		links.Go(func() error { return d.readTarget(join(dir, info.Name()), &entries[i]) })
	}
	return entries, links.Wait()
}

// readTarget fills in a link's target, if the server allows it.
func (d *sftpDisk) readTarget(path string, e *entry) (err error) {
	if e.mode.Type() != fs.ModeSymlink {
		return nil
	}
	e.target, err = d.ReadLink(path)
	return ignoreRefusal(d.translateError(path, err))
}

func entryOf(info fs.FileInfo) entry {
	stat := info.Sys().(*sftp.FileStat)
	return entry{
		name: info.Name(), mode: info.Mode(), size: max(0, info.Size()), modified: info.ModTime(),
		owner: owner{int(stat.UID), int(stat.GID)},
	}
}

func (d *sftpDisk) mkdir(path string, mode fs.FileMode) error {
	d.creates.modes.Store(path, mode)
	if err := d.Mkdir(path); err != nil {
		return d.translateError(path, err)
	}
	made, err := d.stat(path)
	if err != nil || made.mode.Perm() == mode {
		return err
	}
	// An inherited setgid is what gives new files their directory's group.
	return ignoreRefusal(d.chmod(path, mode|made.mode&fs.ModeSetgid))
}

func (d *sftpDisk) chmod(path string, mode fs.FileMode) error {
	return d.ignoreUnsupported(path, d.Chmod(path, mode&^fs.ModeType))
}

func (d *sftpDisk) setTime(path string, modified time.Time) error {
	return d.translateError(path, d.Chtimes(path, modified, modified))
}

func (d *sftpDisk) symlink(target, path string) error {
	return d.translateError(path, d.Symlink(target, path))
}

// rename never removes the old file first, even where that is the only way to replace it.
func (d *sftpDisk) rename(from, to string) error {
	if _, ok := d.HasExtension("posix-rename@openssh.com"); ok {
		return d.translateError(to, d.PosixRename(from, to))
	}
	return d.translateError(to, d.Rename(from, to))
}

func (d *sftpDisk) remove(path string) error { return d.translateError(path, d.Remove(path)) }

// ignoreUnsupported is translateError for an operation that some servers lack.
func (d *sftpDisk) ignoreUnsupported(path string, err error) error {
	if err = d.translateError(path, err); errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// explainMissing adds ErrOwnRoot to the error for a missing file, if SFTP does not see the system's
// shell either. On Windows, where the home is such as /C:/Users/x, there is none to see.
func (d *sftpDisk) explainMissing(err error) error {
	missing, ok := errors.AsType[*PathError](err)
	if !ok || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, shellErr := d.stat("/bin/sh"); !errors.Is(shellErr, fs.ErrNotExist) {
		return err
	}
	if home, _ := d.home(); strings.Contains(home, ":") {
		return err
	}
	return &PathError{missing.Path, fmt.Errorf("%w: %w", missing.Err, ErrOwnRoot)}
}
