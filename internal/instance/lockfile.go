package instance

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cofre/internal/paths"
)

// ErrFileLocked means that another process has locked the file.
var ErrFileLocked = unix.EWOULDBLOCK

// LockFile opens a file of the state folder, and locks it until it is closed. It waits for any other holder.
func LockFile(p paths.Paths, name string) (*os.File, error) { return lockFile(p, name, unix.LOCK_EX) }

// TryLockFile is LockFile, but returns ErrFileLocked and does not wait.
func TryLockFile(p paths.Paths, name string) (*os.File, error) {
	return lockFile(p, name, unix.LOCK_EX|unix.LOCK_NB)
}

func lockFile(p paths.Paths, name string, how int) (*os.File, error) {
	file, err := openPrivate(filepath.Join(p.State, name), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// openPrivate opens a file for this user alone, and makes it and its folder if they are missing.
func openPrivate(path string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags|os.O_CREATE, 0o600)
}
