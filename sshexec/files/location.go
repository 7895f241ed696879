package files

import (
	"io/fs"
	"path"
)

// maxLinks is Linux's own limit.
const maxLinks = 40

// A location is a path that a copy reads or writes.
type location struct {
	named string // as the user would write it
	real  string // absolute, with no link to follow
	old   *entry // what was there before the copy; nil if nothing
}

// resolve returns a file's location. With follow, it follows a link, even to a target that does not exist yet.
func resolve(d disk, named, file string, follow bool) (location, error) {
	for range maxLinks {
		dir, name := split(file)
		dir, old, err := d.locate(dir, name)
		switch {
		case err != nil:
			return location{}, withPath(named, err)
		case !follow || old == nil || old.mode.Type() != fs.ModeSymlink:
			return location{named: named, real: join(dir, name), old: old}, nil
		case old.target == "":
			return location{}, &PathError{named, errLink}
		case path.IsAbs(old.target):
			file = old.target
		default:
			file = join(dir, old.target)
		}
	}
	return location{}, &PathError{named, errLoop}
}

// admit calls judge, which may be nil, with the named path and with the real path.
func (p location) admit(judge func(path string) error) error {
	if judge == nil {
		return nil
	}
	if err := judge(p.named); err != nil || p.real == p.named {
		return err
	}
	return judge(p.real)
}

// child returns a location inside a directory.
func (p location) child(d disk, name string, follow bool) (location, error) {
	child := location{named: join(p.named, name), real: join(p.real, name)}
	if p.old == nil { // the upload created the directory, so it is empty
		return child, nil
	}
	return resolve(d, child.named, child.real, follow)
}
