package files

import (
	"io/fs"
	"path"
)

// maxLinks is Linux's own limit.
const maxLinks = 40

// A File is a path that a copy reads or writes, in the forms that a policy judges.
type File struct {
	Named string // as the user would write it
	Real  string // absolute, with no link to follow
	Home  string // the account's; empty if the server does not tell
	// Replaces is set if an upload would replace a file there, and not by an edit that Restore completed.
	Replaces bool
}

// below returns the file at a relative path inside a directory.
func (f File) below(name string) File {
	return File{Named: join(f.Named, name), Real: join(f.Real, name), Home: f.Home}
}

type location struct {
	File
	old *entry // what was there before the copy; nil if nothing
}

// resolve returns a file's location. With follow, it follows a link, even to a target that does not exist yet.
func resolve(d disk, named, file string, follow bool) (location, error) {
	for range maxLinks {
		dir, name := split(file)
		found, err := d.locate(dir, name)
		switch old := found.old; {
		case err != nil:
			return location{}, withPath(named, err)
		case !follow || old == nil || old.mode.Type() != fs.ModeSymlink:
			found.Named = named
			return found, nil
		case old.target == "":
			return location{}, &PathError{named, errLink}
		case path.IsAbs(old.target):
			file = old.target
		default:
			file = join(path.Dir(found.Real), old.target)
		}
	}
	return location{}, &PathError{named, errLoop}
}

// child returns a location inside a directory.
func (p location) child(d disk, name string, follow bool) (location, error) {
	child := location{File: p.below(name)}
	if p.old == nil { // the upload creates the directory, so it is empty
		return child, nil
	}
	return resolve(d, child.Named, child.Real, follow)
}
